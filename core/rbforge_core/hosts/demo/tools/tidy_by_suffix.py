import os
from typing import Annotated


def run(folder: str, suffix: Annotated[str, {"minLength": 2}] = ".bak") -> dict[str, list[str]]:
    """Delete the files in a folder whose names end with a suffix.

    Args:
        folder: The folder to tidy.
        suffix: How the names of the unwanted files end.
    """
    names = sorted(name for name in os.listdir(folder) if name.endswith(suffix))
    for name in names:
        os.remove(os.path.join(folder, name))
    return {"deleted": names}


# /// rbforge
# category: filesystem
# grants: {write: [./shop]}
# expected_args: {folder: shop}
# expected_output_keys: [deleted]
# ///
