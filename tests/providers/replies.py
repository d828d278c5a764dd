"""Synthetic replies, written from the providers' documentation. None is a recording."""

import html
import json

IMAGE, PAGE = "https://images.example/a.jpg?w=1&h=2", "https://pages.example/a"


def commons_file(index=1, url=IMAGE, **metadata):
    metadata = {"LicenseShortName": "CC BY-SA 4.0", "Artist": '<a href="//x.example">ann1</a>', **metadata}
    info = {"url": "https://images.example/huge.tif", "thumburl": url, "descriptionurl": PAGE}
    info["extmetadata"] = {name: {"value": value} for name, value in metadata.items()}
    return {"title": "File:A ferry.jpg", "index": index, "imageinfo": [info]}


def commons(*files, following=None):
    more = {"continue": {"gsroffset": following}} if following else {}
    return {"batchcomplete": True, "query": {"pages": list(files or [commons_file()])}, **more}


def openverse(pages=1, **changes):
    result = {"url": IMAGE, "foreign_landing_url": PAGE, "title": "A ferry", "creator": "ann1", "mature": False}
    result |= {"license": "by-sa", "license_version": "4.0", **changes}
    return {"result_count": 20 * pages, "page_count": pages, "results": [result]}


def searxng(**changes):
    result = {"img_src": IMAGE, "url": PAGE, "title": "A \ue000ferry\ue001", "engine": "flickr", **changes}
    return {"results": [result], "unresponsive_engines": []}


def brave():
    return {"type": "images", "results": [{"title": "A ferry", "url": PAGE, "properties": {"url": IMAGE}}]}


def yahoo_current(tiles=1):
    tile = f"""<li><a class="media-tile" data-origurl="{html.escape(IMAGE)}" data-referenceurl="{PAGE}">
        <img src="https://thumbs.example/t"><span class="tile-title">A ferry</span></a></li>"""
    return f"<html><a href='https://guce.example/consent'>consent</a><ul>{tile * tiles}</ul></html>"


def yahoo_older():
    data = html.escape(json.dumps({"ourl": IMAGE, "iurl": "thumbs.example/t", "alt": "A <b>ferry</b>"}))
    return f'<ul id="sres"><li class="ld" data="{data}"><a href="/view?rurl=https%3A%2F%2Fpages.example%2Fa"></a></ul>'


RESULTS = {
    "commons": commons(),
    "openverse": openverse(),
    "searxng": searxng(),
    "brave": brave(),
    "yahoo": yahoo_current(),
}
EMPTY = {
    "commons": {"batchcomplete": True},
    "openverse": {"result_count": 0, "page_count": 0, "results": []},
    "searxng": {"results": [], "unresponsive_engines": []},
    "brave": {"type": "images", "results": []},
    "yahoo": "<html><p>We did not find results for: <b>ferry</b></p></html>",
}
