import asyncio
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs
from modfs import aio

sizes = st.sampled_from([-1, 0, 1, 2, 3, 5, 40])
steps = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["read", "readline"]), sizes),
        st.sampled_from([("readline",), ("tell",), ("seek", 0), ("read", 2), ("read", 3)]),
    ),
    max_size=25,
)
texts = st.text("ab\n\ré€", min_size=30, max_size=200)


def follow(url, model, actions, mode, **options):
    async def compare():
        async with aio.open(url, mode, **options) as file:
            for name, *arguments in actions:
                found = await getattr(file, name)(*arguments)
                expected = getattr(model, name)(*arguments)
                if name == "tell" and mode == "r":  # text positions are opaque
                    await file.seek(found)
                else:
                    assert found == expected
            assert [line async for line in file] == list(model)

    asyncio.run(compare())


@settings(max_examples=80)
@given(texts, steps, st.integers(0, 9))
def test_binary_reads_match_a_plain_file(text, actions, skip):
    modfs.write_text("memory://aio-model", text)
    actions = [*actions[:12], ("seek", skip, 1), *actions[12:]]
    follow("memory://aio-model", io.BytesIO(text.encode()), actions, "rb")


@settings(max_examples=120)
@given(texts, steps, st.sampled_from([None, "", "\n", "\r", "\r\n"]))
def test_text_reads_match_a_plain_file(text, actions, newline):
    modfs.write_text("memory://aio-model", text)
    model = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=newline)
    follow("memory://aio-model", model, actions, "r", newline=newline)


def test_lines_are_written_and_read_back_compressed(root):
    lines = [f"line {number} é\n" for number in range(40_000)]

    async def round_trip(url):
        async with aio.open(url, "w", compression="infer") as file:
            await file.writelines(lines)
            await file.flush()
            assert not await aio.exists(url)
        assert file.closed
        assert file.version == (await aio.stat(url)).version
        async with aio.open(url, compression="infer") as file:
            return [line async for line in file]

    assert asyncio.run(round_trip(f"{root}/lines.gz")) == lines


def test_an_exception_discards_the_write(root):
    modfs.write_bytes(url := f"{root}/a", b"old")

    async def fail():
        async with aio.open(url, "wb") as file:
            await file.write(bytes(1 << 20))
            raise KeyError

    with pytest.raises(KeyError):
        asyncio.run(fail())
    assert modfs.read_bytes(url) == b"old"


def test_calls_made_together_take_effect_in_order(tmp_path):
    pieces = [bytes([n]) * (300_000 if n % 3 else 10) for n in range(12)]

    async def together(url):
        file = await asyncio.create_task(aio.open(url, "wb"))
        await asyncio.gather(*map(file.write, pieces), file.close(), file.close())
        async with aio.open(url, "rb") as file:
            return await asyncio.gather(*(file.read(len(piece)) for piece in pieces))

    assert asyncio.run(together(tmp_path / "a")) == pieces


@pytest.mark.parametrize(("mode", "method", "argument"), [("rb", "read", 1), ("wb", "write", b"a")])
def test_a_closed_file_refuses_what_its_buffer_could_serve(tmp_path, mode, method, argument):
    (path := tmp_path / "a").write_bytes(bytes(100))

    async def use_after_close():
        async with aio.open(path, mode) as file:
            for _ in range(3):
                await getattr(file, method)(argument)
        await getattr(file, method)(argument)

    with pytest.raises(ValueError, match="closed file"):
        asyncio.run(use_after_close())


def test_editing_in_the_middle(root):
    modfs.write_bytes(url := f"{root}/a", b"0123456789")

    async def edit():
        async with aio.open(url, "r+b") as file:
            head = bytearray(2)
            assert await file.readinto(head) == 2
            await file.write(head)
            await file.truncate(6)

    asyncio.run(edit())
    assert modfs.read_bytes(url) == b"010145"
