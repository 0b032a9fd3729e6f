from benchmarks import harness
from benchmarks.suites import cone


def test_the_cone_suite_gives_its_peer_the_whole_problem_and_prints_a_table():
    header, _, *lines = (line.strip("| ").split(" | ") for line in harness.markdown(cone.run(None, n=8)))
    ours, theirs = (dict(zip(header, line, strict=False)) for line in lines)
    assert theirs["method"].endswith(f" {8 * 7 + 2} patterns")  # Cover's count in the plane
    assert abs(float(ours["gap"])) <= 1e-6
    assert abs(float(theirs["gap"])) <= 1e-5
