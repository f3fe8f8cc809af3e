"""Helpers for the tests of documents."""

import json
from functools import cache

from bpsym.api.document import document
from bpsym.model.load import load
from bpsym.options import Options

example = cache(load)  # the same model again, so that it is derived and checked once


def written(model, **options):
    return document(example(model) if isinstance(model, str) else model, Options.of(**options)).text


def structure(model, **options):
    return json.loads(written(model, format="json", **options))


def blocks(page, kind):
    return [block for block in page["blocks"] if block["kind"] == kind]


def chains(page):
    return [chain for block in blocks(page, "display") for chain in block["chains"]]


def flat(text):
    return "".join(span["text"] for span in text)


def headings(page):
    return [flat(block["text"]) for block in blocks(page, "heading")]
