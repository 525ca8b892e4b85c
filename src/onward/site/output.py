"""Writing the site into a folder that may hold other people's files."""

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256

from onward.model.errors import OnwardError
from onward.site import manifest
from onward.site.manifest import Manifest, fingerprint
from onward.site.sources import PAGE_ROOMS, TEXT_SUFFIX, slug
from onward.system import files

MEDIA = "media"
MAX_OUTPUT_BYTES = 1 << 30


def signature(path: str) -> str:
    """What opens each text file of the site. It names the file, so somebody's copy is not taken for ours."""
    return f"Written by onward mirror as {path}. Edit the source, not this file."


def media_path(name: str, content: bytes) -> str:
    """Where an image goes. The hash in its name is its signature."""
    stem, suffix = slug(os.path.basename(name)), os.path.splitext(name)[1].lower()
    return f"{MEDIA}/{stem}.onward-{sha256(content).hexdigest()[:16]}{suffix}"


def fingerprint_on_disk(out: str, path: str) -> str:
    """The fingerprint of a file in the site; empty if there is none, or the path leads elsewhere."""
    target = _target(out, path)
    return fingerprint(path, files.read_bytes(target, MAX_OUTPUT_BYTES)) if _is_plain_file(target) else ""


def signed_files(out: str) -> Iterator[str]:
    """The pages and images in the site that onward wrote, whatever the manifest says."""
    for folder in (*PAGE_ROOMS, MEDIA):
        for name in sorted(files.names_in(os.path.join(out, folder))):
            if _is_signed(out, f"{folder}/{name}"):
                yield f"{folder}/{name}"


def changed_files(out: str, site: Mapping[str, bytes], rendered: Manifest | None) -> list[str]:
    """The files that a render has to write. Refuses if one would replace a file that is not onward's."""
    changed = [path for path in site if fingerprint_on_disk(out, path) != fingerprint(path, site[path])]
    ours = {manifest.NAME}
    if rendered:
        ours.update(rendered.output)
    for path in changed:
        target = _target(out, path)
        if os.path.realpath(target) != target:
            raise OnwardError(
                f"{target} is behind a symbolic link, which onward does not follow", "remove it"
            )
        if os.path.exists(target) and path not in ours and not _is_signed(out, path):
            raise OnwardError(f"{target} was not written by onward", "move it, or choose a folder with --out")
    return changed


def edited_files(
    out: str, site: Mapping[str, bytes], changed: list[str], rendered: Manifest | None
) -> list[str]:
    """The files that a render would replace or remove, and that are not as onward left them."""
    written = rendered.output if rendered else {}
    edited = []
    for path in changed + _orphans(out, site):
        if path == manifest.NAME or not os.path.isfile(_target(out, path)):
            continue
        if not _is_signed(out, path) or fingerprint_on_disk(out, path) != written.get(path):
            edited.append(path)
    return edited


def write_site(out: str, site: Mapping[str, bytes], changed: list[str]) -> list[str]:
    """Write what changed and return the orphans removed. The manifest goes last: a crash shows as drift."""
    orphans = _orphans(out, site)
    for path in orphans:
        os.unlink(_target(out, path))
    for path in sorted(changed, key=lambda path: path == manifest.NAME):
        files.write_atomically(_target(out, path), site[path], durable=False)
    return orphans


def _orphans(out: str, site: Mapping[str, bytes]) -> list[str]:
    return [path for path in signed_files(out) if path not in site]


def _target(out: str, path: str) -> str:
    return os.path.join(out, *path.split("/"))


def _is_plain_file(target: str) -> bool:
    return os.path.isfile(target) and os.path.realpath(target) == target


def _is_signed(out: str, path: str) -> bool:
    target = _target(out, path)
    if not _is_plain_file(target):
        return False
    if path.endswith(TEXT_SUFFIX):
        return True
    if path.startswith(f"{MEDIA}/"):
        stem, found, ending = path.rpartition(".onward-")
        original = stem + os.path.splitext(ending)[1]
        return bool(found) and path == media_path(original, files.read_bytes(target, MAX_OUTPUT_BYTES))
    with open(target, "rb") as file:
        return os.fsencode(signature(path)) in file.read(1024)
