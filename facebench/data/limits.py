"""How much facebench will load. Each limit is checked before the memory is spent."""

from facebench.errors import FacebenchError

MAX_FILES = 200_000  # in a folder or archive
MAX_ROWS = 20_000_000  # in a table or matrix
MAX_FILE_BYTES = 500_000_000  # one image file
MAX_IMAGE_PIXELS = 80_000_000  # one image, before resizing
MAX_TOTAL_PIXELS = 500_000_000  # all images, after resizing: 4 GB once they are float64
MAX_TABLE_BYTES = 10_000_000_000
MAX_UNPACKED_BYTES = 1_000_000_000  # an archive may pass this only within MAX_EXPANSION
MAX_EXPANSION = 50


def check_limit(amount: int, limit: int, subject: object, unit: str, advice: str = "") -> None:
    if amount > limit:
        excess = f"{subject} has {amount:,} {unit}, and the limit is {limit:,}"
        raise FacebenchError(f"{excess}; {advice}" if advice else excess)
