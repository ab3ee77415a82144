"""Opens each URL in Chromium, sits out the waiting page, and prints where it ends up.

A URL that has "noscript" in it is opened without JavaScript.
"""

import sys

from browser import open_tab


def main() -> None:
    with open_tab() as tab:
        for url in sys.argv[1:]:
            tab.call("Emulation.setScriptExecutionDisabled", value="noscript" in url)
            tab.call("Page.navigate", url=url)
            tab.wait_for("document.readyState == 'complete' && !$('[role=status]')")
            print(tab.value("location.href"), tab.value("($('h1') ?? document.body).innerText"))
        assert not tab.faults, tab.faults


if __name__ == "__main__":
    main()
