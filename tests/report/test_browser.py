import polars as pl
from support.browser import DESKTOP, PHONE, chromium, visitor
from support.simulated_study import simulate

from logatome.report.page import write_report


def test_a_reader_goes_from_a_cell_to_its_trials_and_hears_them(tmp_path):
    trials, context = simulate(machines=1, ladders=0, frames=1)
    write_report(trials, context, tmp_path)
    alone = (tmp_path / "report.html").rename(tmp_path / "figures" / "alone.html").as_uri()
    with chromium() as browser:
        with visitor(browser, offline=True, **DESKTOP) as page:
            requests = []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(alone)
            page.locator("#confusions select").select_option("band 1")
            matrix = page.locator("#confusions table:visible", has_text="machine 1")
            assert matrix.count() == 1

            mine = trials.filter(listener="machine 1", condition="band 1")
            error = mine.filter(pl.col("word") != pl.col("response")).row(0, named=True)
            row = matrix.locator("tbody th").all_inner_texts().index(error["target"])
            column = matrix.locator("thead th").all_inner_texts().index(error["response_target"])
            matrix.locator("tbody tr").nth(row).locator("td").nth(column).click()
            listed = page.locator("dialog[open] tbody td:nth-child(2)").all_inner_texts()
            assert sorted(listed) == sorted(
                mine.filter(word=error["word"], response=error["response"])["file"]
            )

            page.locator("dialog [data-sound]").first.click()
            page.locator("dialog .playing").wait_for(state="detached")
            assert page.locator("audio").evaluate("a => [a.ended, a.duration]") == [True, 0.2]
            page.keyboard.press("Escape")
            assert page.locator("#conditions img").evaluate_all(
                "all => all.map(i => i.naturalWidth > 0)"
            ) == [True, True]
            assert [url for url in requests if not url.startswith("data:")] == [alone]

        with visitor(browser, **PHONE) as page:
            page.goto(alone)
            page.locator("details").evaluate_all("all => all.forEach(d => d.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
