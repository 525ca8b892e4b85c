import pytest

from onward.system import files


def test_text_that_cannot_be_encoded_leaves_the_old_file_and_no_temporary_one(tmp_path):
    path = tmp_path / "notes" / "NOTES.md"
    files.write_atomically(str(path), "old")
    with pytest.raises(UnicodeEncodeError):
        files.write_atomically(str(path), "half a pair: \ud83d")
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("NOTES.md", "old")]
