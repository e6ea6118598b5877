"""Replies that real stores give and the test servers never do, and replies that are hostile."""

import pytest

from modfs_plugins.rest.replies import MAX_REPLY


def listing(*keys, token=None, more=""):
    items = "".join(f"<Contents><Key>{key}</Key><Size>1</Size></Contents>" for key in keys)
    if token:
        more += (
            f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
        )
    return f"<ListBucketResult>{more}{items}</ListBucketResult>".encode()


def answering(bucket, *bodies):
    """Each body in turn, and then the last one for ever."""
    bucket.relay.before = lambda call: (
        200,
        {},
        bodies[min(len(bucket.relay.log), len(bodies)) - 1],
    )
    return bucket.client()


def test_empty_pages_do_not_end_a_listing(strict):
    fs = answering(strict, listing(token="1"), listing(token="2"), listing("d/a"))
    assert fs.isdir(f"{strict.url}/d")


@pytest.mark.parametrize(
    ("more", "name"), [("<EncodingType>url</EncodingType>", "a b+"), ("", "a+b%2B")]
)
def test_keys_are_decoded_only_if_the_reply_says_so(strict, more, name):
    assert answering(strict, listing("a+b%2B", more=more)).listdir(strict.url) == [name]


ENTITIES = b'<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>' + listing("&b;")
HOSTILE = {
    "entities": (ENTITIES, "not plain XML"),
    "entities in UTF-16": (ENTITIES.decode().encode("utf-16"), "not plain XML"),
    "huge": (b" " * (MAX_REPLY + 1), "over the limit"),
    "a login page": (b"<html>sign in</html>", "not a listing"),
    "nothing": (b"", "not XML"),
    "an error": (b"<Error><Code>InternalError</Code></Error>", "InternalError"),
    "one token for ever": (listing(token="1"), "repeats itself"),
    "no token": (listing("a", more="<IsTruncated>true</IsTruncated>"), "no way to go on"),
    "no size": (listing("a").replace(b">1<", b">big<"), "malformed"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_bad_listing_is_an_error_and_not_an_empty_one(strict, name):
    body, message = HOSTILE[name]
    with pytest.raises(OSError, match=message):
        answering(strict, body).listdir(strict.url)


def test_a_stores_message_cannot_act_on_a_terminal(strict):
    body = b"<Error><Code>Bad</Code><Message>a&#10;\xc2\x9b2J</Message></Error>"
    strict.relay.before = lambda call: (409, {}, body)
    with pytest.raises(OSError, match="Bad") as caught:
        strict.client().read_bytes(f"{strict.url}/a")
    assert str(caught.value).isprintable()


def test_a_redirect_to_another_host_is_not_followed(strict, lax):
    strict.relay.before = lambda call: (307, {"Location": f"{lax.relay.url}/b/a"}, b"")
    with pytest.raises(OSError, match="307"):
        strict.client().read_bytes(f"{strict.url}/a")
    assert not lax.relay.log


def test_metadata_that_s3_encoded_again_is_decoded(strict):
    strict.relay.before = lambda call: (200, {"x-amz-meta-by": "=?UTF-8?Q?J=C3=BCrgen_B?="}, b"")
    assert strict.client().stat(f"{strict.url}/a").metadata == {"by": "Jürgen B"}
