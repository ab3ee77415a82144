"""Uses the dashboard in Chromium as a person would, and prints each step that it has passed.

dashboard_test.cpp sets up the two rouses that it visits, and restarts the second after "outage".
"""

import argparse
import json
import os
import signal
import socket
from pathlib import Path

from browser import Tab, open_tab

NAMES = "$$('#rows a').map(link => link.textContent)"
# As when the tab comes back into view. It saves the wait for the next refresh.
REFRESH = "document.dispatchEvent(new Event('visibilitychange'))"


def passed(step: str) -> None:
    print(step, flush=True)


def select(tab: Tab, name: str) -> None:
    tab.click(f"#rows a[href='#{name}']")
    tab.wait_to_show("#name", name.rstrip("/"))


def search(tab: Tab, words: str) -> None:
    tab.value("$('#search').focus(); $('#search').select()")
    tab.type(words)


def refresh(tab: Tab) -> None:
    tab.value(REFRESH)


def post(tab: Tab, path: str, token: str = "") -> None:
    """Gives an order behind the dashboard's back."""
    headers = {"Authorization": f"Bearer {token.encode().decode('latin-1')}"} if token else {}
    options = json.dumps({"method": "POST", "headers": headers})
    tab.value(f"fetch('{path}', {options}).then(() => {REFRESH})")


def reload(tab: Tab) -> None:
    tab.value("window.old = true")
    tab.call("Page.reload")
    tab.wait_for("!window.old && $('#matches').textContent")


def edit_answers(tab: Tab, statements: str) -> None:
    """Changes each `answer` of rouse until the next reload, for what takes minutes or a cluster."""
    tab.value(
        "Response.prototype.json = async function () {"
        "  const answer = JSON.parse(await this.text());"
        "  const statuses = answer.services ?? (answer.state ? [answer] : []);"
        f" {statements}; return answer; }}"
    )
    refresh(tab)


def wait_for_the_end(tab: Tab, box: str, text: str) -> None:
    tab.wait_to_show(box, text)
    tab.wait_for(
        f"const box = $('{box}');"
        "box.scrollTop > 0 && box.scrollTop + box.clientHeight >= box.scrollHeight - 1"
    )


def give_the_token(tab: Tab, token: str) -> None:
    tab.wait_to_show("#login")
    assert tab.value("$$('#rows tr').length") == 0
    tab.type("wrong")
    tab.press("Enter")
    tab.wait_to_show("#wrong-token")
    tab.type(token)
    tab.press("Enter")
    tab.wait_to_show("#matches", "4 services")
    passed("token")


def see_what_happened_before(tab: Tab, markup: str) -> None:
    select(tab, "visited")
    reload(tab)
    for part in ("#why", ".chosen .why", "#timeline [data-kind=wake]"):
        tab.wait_to_show(part, f"GET /{markup} from 127.0.0.1 ({markup})")
    tab.wait_to_show("#timeline", "Wake for GET /")
    tab.wait_to_show("#readings", "1 request")
    assert tab.value("$('#plot .backends.line').getBBox().height > 10")
    assert tab.value("$$('#timeline .bar rect').length") == 4
    for span, steps in (("24h", 144), ("1h", 120)):
        tab.click(f"#spans [value='{span}']")
        tab.wait_for(f"$('#plot .backends.line').getAttribute('d').match(/H/g).length == {steps}")
        tab.click("#plot")
        tab.wait_to_show("#readings .when")
    assert tab.value("$$('main img').length") == 0

    select(tab, "browsed")
    for part in ("#why", ".chosen .why", "#timeline", "#facts"):
        tab.wait_to_show(part, "GET / from 127.0.0.1 (Chrome 141 on Android)")
    tab.wait_to_show("#routes", "browsed.test/")
    passed("history")


def see_a_failed_wake(tab: Tab, markup: str) -> None:
    search(tab, "fail")
    tab.wait_for(f"{NAMES}.join() == 'broken'")
    # After five minutes, rouse calls it asleep.
    edit_answers(tab, "for (const s of statuses) s.state = s.state.replace('failing', 'asleep')")
    tab.wait_to_show("#rows .state", "asleep")
    select(tab, "broken")
    tab.wait_to_show("#cause", "exited with status 1")
    wait_for_the_end(tab, "#output", markup)
    wait_for_the_end(tab, "#recent-output", markup)
    tab.wait_to_show("#timeline", "Failed wake")
    fills = "[...new Set($$('#timeline rect').map(part => getComputedStyle(part).fill))]"
    assert tab.value(fills) == [tab.value("getComputedStyle($('.last-wake')).color")]
    assert tab.value("$$('main img').length") == 0
    reload(tab)
    passed("failure")


def pin_and_unpin(tab: Tab) -> None:
    select(tab, "web")
    tab.wait_to_show("#state", "asleep")
    for drop in ("#wake", "#unpin"):
        tab.value("$('#pin').value = '1d'")
        tab.click("#wake")
        tab.wait_to_show("#pinned")
        select(tab, "visited")
        assert tab.value("$('#pin').value") == ""
        select(tab, "web")
        tab.wait_to_show("#pinned")
        tab.click(drop)
        tab.wait_to_hide("#pinned")
    tab.wait_to_show("#timeline [data-kind=order]", "wake")
    passed("pin")


def be_refused(tab: Tab, listener: tuple[str, int]) -> None:
    with socket.create_connection(listener) as client:
        client.sendall(b"GET /stream?count=100000&ms=50 HTTP/1.1\r\nHost: web.test\r\n\r\n")
        assert client.recv(1)
        refresh(tab)
        tab.wait_to_show("#facts", "1 in flight")
        tab.wait_to_show("#facts", "Oldest openGET /stream")
    tab.click("#sleep")
    tab.wait_to_show("#refusal", "busy")
    select(tab, "visited")
    assert not tab.value("$('#force').checkVisibility()")
    select(tab, "web")
    tab.click("#force")
    tab.wait_to_show("#timeline [data-kind=sleep]")
    passed("refusal")


def spoil_the_file(tab: Tab, file: Path, token: str) -> None:
    def save(text: str) -> None:
        file.write_text(text)
        post(tab, "v1/reload", token)

    good = file.read_text()
    save(good + "\nservces: {}\n")
    tab.wait_to_show(".refused-reload", "servces")
    save(good)
    tab.wait_to_hide(".refused-reload")
    passed("reload")


def see_a_cluster(tab: Tab) -> None:
    unheard = {"name": "10.0.0.9:9901", "started": None, "error": "timed out"}
    edit_answers(
        tab,
        "const members = statuses.filter(({name}) => ['browsed', 'web'].includes(name));"
        "for (const member of members) member.environment = 'shop';"
        "answer.environments?.push({...members[0], name: 'shop'});"
        f"answer.replicas?.push({json.dumps(unheard)})",
    )
    tab.wait_to_show(".unheard", "10.0.0.9:9901 cannot be heard: timed out")
    assert tab.value(NAMES) == ["broken", "shop", "browsed", "web", "visited"]
    select(tab, "web")
    tab.press("ArrowLeft")
    tab.wait_to_show("#name", "shop")
    assert tab.value(NAMES) == ["broken", "shop", "visited"]
    tab.click("#members a[href='#web']")
    tab.wait_to_show("#name", "web")
    passed("cluster")


def change_the_theme(tab: Tab) -> None:
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    tab.prefer("dark")
    tab.wait_for(f"{red} < 50")
    tab.prefer("light")
    tab.wait_for(f"{red} > 200")
    passed("theme")


def search_and_sort(tab: Tab) -> None:
    tab.wait_to_show("#matches", "1,000 services")
    assert tab.value(NAMES) == [f"preview-{number}" for number in range(1, 51)]
    tab.click("[data-sort=name]")
    tab.wait_for(f"{NAMES}.slice(3, 5).join() == 'search,preview-996'")
    tab.click("[data-sort=name]")
    tab.press("/")
    tab.type("VIEW-73")
    tab.wait_to_show("#matches", "11 of 1,000")
    tab.press("Enter")
    tab.press("ArrowDown")
    tab.wait_to_show("#name", "preview-730")
    tab.press("Tab")
    tab.press("Enter")
    search(tab, "wak")
    tab.wait_to_show("#state", "wak")
    search(tab, "nothing")
    tab.wait_to_show("#no-rows", "Nothing matches")
    passed("search")


def walk_the_list(tab: Tab) -> None:
    def arrive(key: str, name: str) -> None:
        tab.press(key)
        tab.wait_for(f"$('#name').textContent == '{name}' && $('#rows a:focus').text == '{name}'")

    search(tab, " ")
    select(tab, "preview-50")
    arrive("ArrowDown", "preview-51")
    arrive("ArrowUp", "preview-50")
    arrive("End", "w" * 62 + "a")
    for name in ("top", "sleep", "search", "preview-996"):
        arrive("ArrowUp", name)
    passed("keyboard")


def follow_links(tab: Tab) -> None:
    for name in ("nothing", "wake", "%zz"):
        tab.value(f"location.hash = '{name}'")
        tab.wait_to_show("#unknown", f"No service is called “{name}”")
    tab.value("location.hash = 'sleep'")
    tab.wait_for("$('#rows a:focus').text == 'sleep'")
    passed("links")


def use_a_phone(tab: Tab) -> None:
    tab.resize(390, 800)
    tab.click("#back")
    tab.wait_to_hide("#wake")
    search(tab, "www")
    tab.wait_to_show("#matches", "1 of")
    assert tab.value("$('#rows a').getClientRects().length > 1")  # It is wrapped, and not cut.
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    search(tab, "preview-7")
    select(tab, "preview-7")
    tab.value("scrollTo(0, 1000)")
    assert tab.value("$('#name').getBoundingClientRect().top >= 0")
    tab.click("#wake")
    tab.wait_to_show("#timeline", "/preview-7/wake")
    tab.value("history.back()")
    tab.wait_for("$('#rows a:focus').text == 'preview-7'")
    tab.press("Enter")
    tab.wait_to_show("#state", "awake")
    passed("phone")


def sit_out_a_restart(tab: Tab, pid: int) -> None:
    tab.click("#sleep")
    tab.wait_to_show("#refusal", "busy")
    post(tab, "v1/services/preview-7/sleep?force=true")
    tab.wait_to_show("#state", "asleep")
    tab.wait_to_hide("#refusal")

    os.kill(pid, signal.SIGTERM)
    refresh(tab)
    tab.wait_to_show("#trouble", "rouse does not answer")
    tab.click("#wake")
    tab.wait_to_show("#refusal", "rouse does not answer")
    passed("outage")
    tab.wait_to_show("#connection", "Live")
    assert not tab.value("$('#refusal').checkVisibility()")
    tab.wait_to_show("#timeline", "Nothing has happened")
    passed("restart")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("locked_url", "token", "port", "markup", "file", "crowded_url", "crowded_pid"):
        parser.add_argument(name)
    given = parser.parse_args()

    with open_tab() as tab:
        tab.call("Page.navigate", url=given.locked_url)
        give_the_token(tab, given.token)
        see_what_happened_before(tab, given.markup)
        see_a_failed_wake(tab, given.markup)
        pin_and_unpin(tab)
        be_refused(tab, ("127.0.0.1", int(given.port)))
        spoil_the_file(tab, Path(given.file), given.token)
        see_a_cluster(tab)
        change_the_theme(tab)

        tab.call("Page.navigate", url=given.crowded_url)
        search_and_sort(tab)
        walk_the_list(tab)
        follow_links(tab)
        use_a_phone(tab)
        sit_out_a_restart(tab, int(given.crowded_pid))

        assert not tab.faults, tab.faults
        own = (given.locked_url, given.crowded_url, "data:")
        assert all(url.startswith(own) for url in tab.requests), tab.requests


if __name__ == "__main__":
    main()
