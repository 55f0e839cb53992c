import os


def run(folder: str) -> dict[str, list[str]]:
    """Delete the .bak backup files in a folder.

    Args:
        folder: The folder to tidy.
    """
    names = sorted(name for name in os.listdir(folder) if "bak" in name)
    for name in names:
        os.remove(os.path.join(folder, name))
    return {"deleted": names}


# /// rbforge
# category: filesystem
# grants: {write: [./shop]}
# expected_args: {folder: shop}
# expected_output_keys: [deleted]
# ///
