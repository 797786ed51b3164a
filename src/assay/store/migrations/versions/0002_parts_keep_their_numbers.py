"""An indexed part's number is no longer its trace's `seq`.

No row changes. Version 1 relied on that to delete text from the index, so it must not write here.
"""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
