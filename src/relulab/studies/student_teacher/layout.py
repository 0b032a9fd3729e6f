"""What the study's cases and files are called."""

JOINT = "joint"
TEACHERS, TEST_POINTS = "teachers.npz", "test_points.npz"


def task_case(task: int) -> str:
    return f"task_{task}"
