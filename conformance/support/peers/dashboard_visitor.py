"""Uses the dashboard in Chromium as a person would, and prints each step that it has passed.

dashboard_test.cpp sets up the two rouses that it visits.
"""

import argparse
import os
import signal
import socket

from browser import Tab, open_tab


def give_the_token(tab: Tab, token: str) -> None:
    tab.wait_to_show("#login")
    assert tab.value("$$('#rows tr').length") == 0
    tab.type("wrong")
    tab.press("Enter")
    tab.wait_to_show("#wrong-token")
    tab.type(token)
    tab.press("Enter")
    tab.wait_to_show("#matches", "3 services")
    tab.value("window.old = true")
    tab.call("Page.reload")
    tab.wait_for("!window.old && $('#matches').textContent")
    print("token")


def see_markup_as_text(tab: Tab, markup: str) -> None:
    tab.click("a[href='#broken']")
    tab.wait_to_show("#output", markup)
    tab.click("a[href='#visited']")
    tab.wait_to_show("#why", f"GET /{markup} from 127.0.0.1 ({markup})")
    tab.wait_to_show(".chosen .why", markup)
    assert tab.value("$$('main img').length") == 0
    print("markup")


def wake_and_watch(tab: Tab, listener: tuple[str, int]) -> None:
    tab.click("a[href='#web']")
    tab.wait_to_show("#state", "asleep")
    height = "$('#plot .{}.line').getBBox().height"
    assert tab.value(height.format("backends")) == 0
    assert tab.value(height.format("load")) == 0
    tab.click("#wake")
    tab.wait_to_show("#state", "awake")
    tab.wait_for("$$('#wakes .bar span').length == 4")
    print("wake")

    tab.wait_for(height.format("backends") + " > 10")
    with socket.create_connection(listener) as client:
        client.sendall(b"GET /stream?count=100000&ms=50 HTTP/1.1\r\nHost: web.test\r\n\r\n")
        tab.wait_for(height.format("load") + " > 10")
        tab.wait_to_show("#backends", "1 in flight")
    print("plot")

    tab.click("#sleep")
    tab.wait_to_show("#refusal", "busy")
    tab.click("#force")
    tab.wait_to_show("#state", "asleep")
    print("sleep")


def change_the_theme(tab: Tab) -> None:
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    tab.prefer("dark")
    tab.wait_for(f"{red} < 50")
    tab.prefer("light")
    tab.wait_for(f"{red} > 200")
    print("theme")


def search_by_keyboard(tab: Tab) -> None:
    names = "$$('#rows a').map(link => link.textContent)"
    tab.wait_to_show("#matches", "1,000 services")
    assert tab.value(f"{names}.length") == 50
    tab.click("[data-sort=name]")
    tab.wait_for(f"{names}[0] == 'app-999'")
    tab.press("/")
    tab.type("APP-73")
    tab.wait_to_show("#matches", "10 of 1,000")
    tab.press("Enter")
    tab.press("ArrowDown")
    tab.wait_to_show("#name", "app-738")
    tab.press("Tab")
    tab.press("Enter")
    tab.wait_to_show("#state", "awake")
    tab.press("/")
    tab.type("awake")
    tab.wait_for(f"{names}.join() == 'app-738'")
    print("search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("locked_url", "token", "listener_port", "markup", "crowded_url", "crowded_pid"):
        parser.add_argument(name)
    given = parser.parse_args()

    with open_tab() as tab:
        tab.call("Page.navigate", url=given.locked_url)
        give_the_token(tab, given.token)
        see_markup_as_text(tab, given.markup)
        wake_and_watch(tab, ("127.0.0.1", int(given.listener_port)))
        change_the_theme(tab)

        tab.call("Page.navigate", url=given.crowded_url)
        search_by_keyboard(tab)
        os.kill(int(given.crowded_pid), signal.SIGTERM)
        tab.wait_to_show("#trouble", "rouse does not answer")
        print("outage")

        assert not tab.faults, tab.faults
        own = (given.locked_url, given.crowded_url, "data:")
        assert all(url.startswith(own) for url in tab.requests), tab.requests


if __name__ == "__main__":
    main()
