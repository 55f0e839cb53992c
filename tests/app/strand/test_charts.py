from hypothesis import given
from hypothesis import strategies as st

from rbforge_widgets.charts import deviation, meter, share_bar, signed_bar, sparkline
from rbforge_widgets.text import GLYPHS

NUMBERS = st.floats()
WIDTHS = st.integers(1, 40)


def test_each_chart_reads_without_colour():
    assert sparkline([9, -1, 0, None, 1, 5], -1, 1, 5).plain == "▁▄·▇▇"
    assert share_bar([0.2, 0.5, 0.3], 1, 10).plain == "▃▃▇▇▇▇▇▂▂▂"
    assert meter(1, 4, 8).plain == "▇▇▁▁▁▁▁▁"
    assert signed_bar(-1, 2, 9).plain == "──▇▇│────"
    assert signed_bar(2, 2, 9).plain == "────│▇▇▇▇"
    assert deviation(2, 4, 9).plain == "────│─●──"
    assert deviation(None, 4, 9).plain == "────│────"


@given(st.lists(st.floats(0, 1), min_size=1, max_size=7), st.integers(0, 6), WIDTHS)
def test_the_chosen_share_always_shows(shares, chosen, width):
    bar = share_bar(shares, chosen % len(shares), width).plain
    assert len(bar) == width
    assert "▇" in bar


@given(NUMBERS, NUMBERS, WIDTHS)
def test_any_number_fills_the_width_with_signs_that_ascii_mode_knows(value, most, width):
    charts = [chart(value, most, width) for chart in (meter, signed_bar, deviation)]
    for chart in (*charts, sparkline([value] * 50, 0, most, width)):
        assert chart.cell_length == width
        assert set(chart.plain) <= {" ", *GLYPHS}
