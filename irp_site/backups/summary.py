from irp_site.backups.file import Header


def heads_of(header: Header) -> list[str]:
    """The same lines from `backup` and from `restore`, to compare."""
    return [
        f"{slug}: {seq} entries. Head: {hash}" for slug, (seq, hash) in sorted(header.heads.items())
    ]
