"""Small parallel texts, and helpers for files of lines."""

PAIRS = [("これは　水|です。", "这是 水。"), ('"火"です', "火"), ("𠮷です", "好")]
JAPANESE_LINES = [source for source, _ in PAIRS]
CHINESE_LINES = [target for _, target in PAIRS]


def read_lines(path):
    return path.read_text().splitlines()


def write_lines(path, lines, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))
    return path


def write_files(directory, lines_by_name):
    for name, lines in lines_by_name.items():
        write_lines(directory / name, lines)
    return directory
