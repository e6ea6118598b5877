"""Cloud Storage's JSON and XML APIs in memory, written from the service's documentation.

It has what gcp-storage-emulator lacks: conditions, generations on downloads, old generations,
pages, offsets, transcoding, multipart uploads, rewrites in steps, and concurrent connections.
As a process: `python -m tests.support.gcs_stub PORT`.
"""

import gzip
import itertools
import json
import re
import sys
import time
import uuid
from bisect import bisect_left, insort
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import unquote

from tests.support.cloud_stub import Refusal, Stub, md5_of, ranged

_XML_SETTINGS = {
    "content-type": "contentType",
    "cache-control": "cacheControl",
    "content-encoding": "contentEncoding",
    "x-goog-storage-class": "storageClass",
}


@dataclass
class Bucket:
    names: list = field(default_factory=list)
    # Each object is its resource and its bytes.
    live: dict = field(default_factory=dict)
    # By name and generation; None without versioning.
    old: dict | None = None


def _json(document):
    return 200, {"Content-Type": "application/json"}, json.dumps(document).encode()


class GcsStub(Stub):
    def __init__(self, port=0):
        super().__init__(port=port)
        self.buckets, self.uploads = {}, {}
        self.page_size, self.rewrite_step = 1000, 1 << 20
        # The most that a resumable upload keeps of a chunk that is not the last.
        self.chunk_limit = 1 << 40
        self._finished = {}
        self._generations = itertools.count(time.time_ns() // 1000)

    def refuse(self, call, refusal):
        code, message = refusal.code, refusal.message
        if refusal.status == 304:
            body = ""
        elif call.path.startswith("/download/"):
            body = message
        elif "/storage/v1" in call.path:
            error = {"code": refusal.status, "message": message, "errors": [{"reason": code}]}
            body = json.dumps({"error": error})
        else:
            body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        return refusal.status, {}, body.encode()

    def route(self, call):
        match call.method, [unquote(part) for part in call.path.split("/")[1:]]:
            case "POST", ["batch", "storage", "v1"]:
                return self.batch(call, 100, "<response-{}>", inherited=["authorization"])
            case "POST", ["storage", "v1", "b"]:
                asked = json.loads(call.body)
                self.buckets[asked["name"]] = Bucket(old={} if "versioning" in asked else None)
                return _json(asked)
            case "GET", ["storage", "v1", "b", bucket]:
                self._bucket(bucket)
                return _json({"kind": "storage#bucket", "name": bucket})
            case "GET", ["storage", "v1", "b", bucket, "o"]:
                return self._list(self._bucket(bucket), call.query)
            case "GET", [*_, "v1", "b", bucket, "o", name] if call.query.get("alt") == "media":
                return self._download(call, bucket, name)
            case "GET", ["storage", "v1", "b", bucket, "o", name]:
                return _json(self._find(bucket, name, call.query)[0])
            case "DELETE", ["storage", "v1", "b", bucket, "o", name]:
                return self._delete(bucket, name, call.query)
            case "POST", ["storage", "v1", "b", old, "o", source, "rewriteTo", _, bucket, _, name]:
                return self._rewrite(call, old, source, bucket, name)
            case _, ["upload", "storage", "v1", "b", bucket, "o"]:
                return self._resume(call) if "upload_id" in call.query else self._add(call, bucket)
            case "GET", [bucket, *name] if name:
                return self._download(call, bucket, "/".join(name))
            case _, [bucket, name] if {"uploads", "uploadId"} & call.query.keys():
                return self._multipart(call, bucket, name)
        raise Refusal(400, "invalid", f"no such call: {call.method} {call.path}")

    def store(self, bucket, settings, data, query=(), md5=None):
        name, query = settings["name"], dict(query)
        if re.search(r"[\r\n]|^\.\.?$", name) or len(name.encode()) > 1024:
            raise Refusal(400, "invalid", "The specified object name is not valid.")
        if md5 and settings.get("md5Hash", md5) != md5:
            raise Refusal(400, "invalid", "Provided MD5 hash doesn't match calculated MD5 hash.")
        with self.lock:
            self._check(bucket, name, query)
            held, now = self._bucket(bucket), datetime.now(UTC).isoformat()[:23] + "Z"
            resource = {"kind": "storage#object", "storageClass": "STANDARD", **settings}
            resource |= {"bucket": bucket, "size": str(len(data)), "updated": now}
            resource |= {"timeCreated": now, "generation": str(next(self._generations))}
            resource |= {"md5Hash": md5} if md5 else {}
            if name not in held.live:
                insort(held.names, name)
            held.live[name] = resource, data
            if held.old is not None:
                held.old[name, resource["generation"]] = resource, data
            return resource

    def _bucket(self, bucket):
        if bucket not in self.buckets:
            raise Refusal(404, "notFound", "The specified bucket does not exist.")
        return self.buckets[bucket]

    def _check(self, bucket, name, query):
        found = self._bucket(bucket).live.get(name)
        _match(query.get("ifGenerationMatch"), found[0]["generation"] if found else "0")

    def _find(self, bucket, name, query):
        held, generation = self._bucket(bucket), query.get("generation")
        found = (held.old or {}).get((name, generation)) or held.live.get(name)
        if not found or generation not in (None, found[0]["generation"]):
            raise Refusal(404, "notFound", f"No such object: {bucket}/{name}")
        _match(query.get("ifGenerationMatch"), found[0]["generation"])
        if query.get("ifGenerationNotMatch") == found[0]["generation"]:
            raise Refusal(304, "notModified")
        return found

    def _delete(self, bucket, name, query):
        with self.lock:
            self._find(bucket, name, query)
            held = self.buckets[bucket]
            del held.live[name], held.names[bisect_left(held.names, name)]
        return 204, {}, b""

    def _download(self, call, bucket, name):
        resource, data = self._find(bucket, name, call.query)
        encoding = resource.get("contentEncoding", "identity")
        headers = {"x-goog-generation": resource["generation"]}
        headers["x-goog-stored-content-encoding"] = encoding
        if encoding == "gzip":
            if "gzip" not in call.headers.get("accept-encoding", ""):
                return 200, headers, gzip.decompress(data)
            headers["Content-Encoding"] = encoding
        return ranged(call, data, headers)

    def _list(self, held, query):
        prefix, items, prefixes = query.get("prefix", ""), [], []
        resumed = bytes.fromhex(query.get("pageToken", "")).decode()
        limit, reply = min(int(query.get("maxResults", 1000)), self.page_size), {}
        wanted = re.search(r"items\((.*)\)", query.get("fields", ""))
        with self.lock:
            at = bisect_left(held.names, max(prefix, resumed, query.get("startOffset", "")))
            while at < len(held.names) and (name := held.names[at]).startswith(prefix):
                if len(items) + len(prefixes) == limit:
                    reply["nextPageToken"] = name.encode().hex()
                    break
                if query.get("delimiter") and (cut := name.find("/", len(prefix)) + 1):
                    prefixes.append(name[:cut])
                    at = bisect_left(held.names, name[: cut - 1] + "0")
                else:
                    items.append(held.live[name][0])
                    at += 1
        if wanted:
            keys = wanted[1].split(",")
            items = [{key: item[key] for key in keys if key in item} for item in items]
        reply |= {key: found for key, found in (("items", items), ("prefixes", prefixes)) if found}
        return _json(reply | {"kind": "storage#objects"})

    def _add(self, call, bucket):
        settings = {"name": call.query.get("name")}
        if call.query["uploadType"] == "resumable":
            settings |= json.loads(call.body or "{}")
            self._check(bucket, settings["name"], call.query)
            self.uploads[key := uuid.uuid4().hex] = bucket, settings, call.query, bytearray()
            location = f"http://{call.headers['host']}{call.target}&upload_id={key}"
            return 200, {"Location": location}, b""
        data = call.body
        if call.query["uploadType"] == "multipart":
            boundary = call.headers["content-type"].partition("boundary=")[2].strip('"')
            end = b"\r\n" if b"\r\n" in data[:100] else b"\n"
            parts = (end + data.lstrip()).split(end + b"--" + boundary.encode())
            described, data = (part.partition(end * 2)[2] for part in parts[1:3])
            settings |= json.loads(described)
        return _json(self.store(bucket, settings, data, call.query, md5_of(data)))

    def _resume(self, call):
        if (key := call.query["upload_id"]) in self._finished:
            return _json(self._finished[key])
        if key not in self.uploads:
            raise Refusal(404, "notFound", "No such upload")
        if call.method == "DELETE":
            del self.uploads[key]
            return 499, {}, b""
        bucket, settings, query, data = self.uploads[key]
        span, size = call.headers["content-range"].removeprefix("bytes ").split("/")
        start = len(data) if span == "*" else int(span.split("-")[0])
        if start > len(data) or (size == "*" and len(call.body) % (256 << 10)):
            raise Refusal(400, "invalid", "The chunk is out of order, or of a bad size")
        data += memoryview(call.body)[len(data) - start :][
            : self.chunk_limit if size == "*" else None
        ]
        if size != str(len(data)):
            return 308, {"Range": f"bytes=0-{len(data) - 1}"} if data else {}, b""
        if declared := call.headers.get("x-goog-hash", "").partition("md5=")[2]:
            settings["md5Hash"] = declared
        self._finished[key] = self.store(bucket, settings, bytes(data), query, md5_of(data))
        del self.uploads[key]
        return _json(self._finished[key])

    def _multipart(self, call, bucket, name):
        if any(header.startswith(("x-goog-if-", "if-")) for header in call.headers):
            raise Refusal(400, "NotImplemented", "Multipart uploads take no preconditions")
        if "uploads" in call.query:
            self._bucket(bucket)
            given = call.headers
            settings = {key: given[h] for h, key in _XML_SETTINGS.items() if h in given}
            metadata = {h[12:]: v for h, v in given.items() if h.startswith("x-goog-meta-")}
            key = uuid.uuid4().hex
            self.uploads[key] = settings | {"name": name, "metadata": metadata}, {}
            return 200, {}, f"<Result><UploadId>{key}</UploadId></Result>".encode()
        if (key := call.query["uploadId"]) not in self.uploads:
            raise Refusal(404, "NoSuchUpload")
        settings, parts = self.uploads[key]
        if call.method == "PUT":
            if call.headers.get("content-md5", md5 := md5_of(call.body)) != md5:
                raise Refusal(400, "BadDigest")
            parts[call.query["partNumber"], md5] = call.body
            return 200, {"ETag": f'"{md5}"'}, b""
        if call.method == "DELETE":
            del self.uploads[key]
            return 204, {}, b""
        listed = re.findall(r'(\d+)</PartNumber><ETag>"(.*?)"', call.body.decode())
        pieces = [parts[part] for part in listed]
        if any(len(piece) < 5 << 20 for piece in pieces[:-1]):
            raise Refusal(400, "InvalidArgument", "A part is too small")
        del self.uploads[key]
        generation = self.store(bucket, settings, b"".join(pieces))["generation"]
        return 200, {"x-goog-generation": generation}, b"<CompleteMultipartUploadResult/>"

    def _rewrite(self, call, source_bucket, source, bucket, name):
        pinned = {"ifGenerationMatch": call.query.get("ifSourceGenerationMatch")}
        resource, data = self._find(source_bucket, source, pinned)
        done = int(call.query.get("rewriteToken", 0)) + self.rewrite_step
        progress = {"totalBytesRewritten": str(min(done, len(data))), "objectSize": str(len(data))}
        if done < len(data):
            return _json(progress | {"done": False, "rewriteToken": str(done)})
        settings = (json.loads(call.body or "{}") or resource) | {"name": name}
        stored = self.store(bucket, settings, data, call.query, resource.get("md5Hash"))
        return _json(progress | {"done": True, "resource": stored})


def _match(wanted, generation):
    if wanted is not None and not wanted.isdigit():
        raise Refusal(400, "invalid", "Invalid long value")
    if wanted not in (None, generation):
        raise Refusal(412, "conditionNotMet", "At least one of the pre-conditions did not hold.")


if __name__ == "__main__":
    with GcsStub(int(sys.argv[1])):
        time.sleep(1e9)
