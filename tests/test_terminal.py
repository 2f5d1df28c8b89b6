from evenscan import terminal


def test_a_long_job_reports_at_growing_intervals_and_a_short_one_never(monkeypatch, capsys):
    clock = iter(range(61))
    with monkeypatch.context() as patch:
        patch.setattr(terminal.time, "monotonic", lambda: next(clock))
        show = terminal.progress_lines("Indexing")
        for second in range(1, 61):
            show(100 * second, 6000)
    expected = [f"Indexing: {100 * at:,} of 6,000 files in {at} s" for at in (10, 20, 30, 45)]
    assert capsys.readouterr().out.splitlines() == expected
