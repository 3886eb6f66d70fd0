"""The members of a zip, 7z, rar or tar archive. None is ever written out under its own name."""

import io
import logging
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from grader.core.errors import NotASubmission

ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)
ENCRYPTED = "it is encrypted: ask for an archive with no password"

Sink = Callable[[bytes], object]


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    size: int
    # Its type, as in `stat`.
    mode: int
    load: Callable[[], bytes]


@dataclass(frozen=True)
class Budget:
    """What an archive that can only be read from start to end may hold, and which files to keep."""

    megabytes: int
    members: int
    keep: Callable[[str, int], bool]


def list_archive(
    file: BinaryIO, opened: ExitStack, budget: Budget, encoding: str | None, errors: str = "strict"
) -> list[Member]:
    """Raises one of DAMAGE. The members can be loaded until `opened` closes."""
    start = file.read(4)
    file.seek(0)
    if start.startswith(b"PK"):
        return _zip(opened.enter_context(ZipFile(file)), encoding, errors)
    spool = opened.enter_context(TemporaryFile())  # noqa: SIM115
    stream = _stream(file, encoding, start == b"Rar!")
    members: list[Member] = []
    total = 0

    def load(at: int, size: int) -> bytes:
        spool.seek(at)
        return spool.read(size)

    for name, size, mode, copy in stream:
        total += size
        if total > budget.megabytes * 2**20 or len(members) >= budget.members:
            raise ValueError(
                f"it passes the limit of {budget.megabytes:,} MB or {budget.members:,} files"
            )
        at = spool.tell()
        if mode == stat.S_IFREG and budget.keep(name, size):
            copy(spool.write)
        members.append(Member(name, size, mode, partial(load, at, spool.tell() - at)))
    return members


def _zip(archive: ZipFile, encoding: str | None, errors: str) -> list[Member]:
    # The flag marks a name as UTF-8. A Mac writes UTF-8 without it, whatever `encoding` is for.
    plain = {
        m: m.orig_filename.encode("cp437") for m in archive.infolist() if not m.flag_bits & 0x800
    }
    as_utf8 = b"/".join(plain.values()).decode("utf-8", "replace")
    if not encoding or ("\ufffd" not in as_utf8 and re.search("[\u3400-\u9fff]{2}", as_utf8)):
        encoding = "utf-8"
    return [
        Member(
            plain[member].decode(encoding, errors) if member in plain else member.orig_filename,
            member.file_size,
            stat.S_IFMT(member.external_attr >> 16),
            partial(_inflate, archive, member),
        )
        for member in archive.infolist()
    ]


def _inflate(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise NotASubmission(f"{member.filename} is encrypted: ask for a zip with no password.")
    # Only for these methods does zipfile stop at the size asked for, whatever the header claims.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise NotASubmission(f"{member.filename} is not packed with Deflate: zip it again.")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


Stream = Iterator[tuple[str, int, int, Callable[[Sink], None]]]


def _stream(file: BinaryIO, encoding: str | None, is_rar: bool) -> Stream:
    import archivey

    logging.getLogger("archivey").setLevel(logging.ERROR)

    def copy(stream: archivey.ArchiveStream | None, sink: Sink) -> None:
        try:
            while stream and (chunk := stream.read(2**20)):
                sink(chunk)
        except archivey.ArchiveyError as error:
            raise ValueError(error) from None

    limits = archivey.DecoderLimits(max_decoder_memory=2**29)
    config = archivey.ArchiveyConfig(decoder_limits=limits, read_link_targets=False)
    try:
        # archivey needs an unrar program, which unrar2-cffi replaces on the systems it is built for.
        if is_rar and find_spec("unrar"):
            # That would pass over a cut-off end in silence, and wait for ever for a next volume.
            with archivey.open_archive(io.BytesIO(data := file.read()), config=config) as listed:
                listed.members()
            yield from _rar(data)
            return
        with archivey.open_archive(file, streaming=True, encoding=encoding, config=config) as found:
            for member, stream in found.stream_members():
                if member.is_encrypted:
                    raise ValueError(ENCRYPTED)
                if member.size is None and member.is_file:
                    raise ValueError("it is not an archive of files")
                mode = stat.S_IFDIR if member.is_dir else stat.S_IFLNK
                mode = stat.S_IFREG if member.is_file else mode
                yield member.name, member.size or 0, mode, partial(copy, stream)
    except archivey.ArchiveyError as error:
        is_locked = isinstance(error, archivey.EncryptionError)
        raise ValueError(ENCRYPTED if is_locked else error) from None


def _rar(data: bytes) -> Stream:
    from unrar.cffi.unrarlib import BadRarFile, RarArchive

    def copy(sink: Sink) -> None:
        copied.append(True)
        try:
            header.test(sink)
        except BadRarFile as error:
            raise ValueError(error) from None

    # Alone in a folder, since unrar opens the further volumes that it finds beside an archive.
    with TemporaryDirectory() as folder:
        (path := Path(folder, "archive.rar")).write_bytes(data)
        try:
            with RarArchive.open_for_processing(path) as archive:
                for header in archive.iterate_headers():
                    if header.Flags & 0x03:
                        raise ValueError("it is one volume of several")
                    if header.Flags & 0x04:
                        raise ValueError(ENCRYPTED)
                    mode = stat.S_IFLNK if header.headerDataEx.RedirType else stat.S_IFREG
                    size, copied = header.UnpSize + (header.UnpSizeHigh << 32), list[bool]()
                    yield (
                        header.FileNameW,
                        size,
                        stat.S_IFDIR if header.Flags & 0x20 else mode,
                        copy,
                    )
                    if not copied:
                        header.skip()
        except BadRarFile as error:
            raise ValueError(f"unrar's error {error.code}") from None
