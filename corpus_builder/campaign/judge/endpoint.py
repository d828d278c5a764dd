"""Requests to an OpenAI-compatible server, from several threads, within its rate limits."""

import os
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai
import orjson

from annotation.errors import InputError, UnfinishedError
from annotation.wording import clip
from corpus_builder.download.robots import retry_after
from corpus_builder.workspace.replies import ReplyState

_TRIES_IF_LIMITED, _TRIES_IF_DOWN = 10, 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 120  # seconds
_SHORTEST_KEY = 8  # a shorter one is a placeholder, such as "EMPTY"
_REFUSALS = ("content_filter", "content_policy_violation", "invalid_prompt")
_OWN_FIELDS = ("model", "messages", "stream", "n")


class RequestResult(NamedTuple):
    """What came of one request. A reply that is `ANSWERED` has yet to be read."""

    state: ReplyState
    reply: str = ""
    reason: str = ""
    served_by: str = ""
    parameters: Mapping[str, Any] = {}  # those with which it was asked, less the schema


class Endpoint:
    """The key goes into the header of these requests alone: it is taken out of all that the server says."""

    def __init__(
        self,
        url: str,
        model: str,
        *,
        key_variable: str,
        parameters: Mapping[str, Any],
        per_minute: float | None,
        timeout: float,
    ) -> None:
        _check_url(url)
        if own := [name for name in _OWN_FIELDS if name in parameters]:
            raise InputError(f"--parameter cannot set {own[0]!r}", fix="Leave it out.")
        self._key_variable, self._key = key_variable, os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{key_variable} holds a character that no key has", fix="Copy the key again.")
        self._model, self._parameters, self._timeout = model, parameters, timeout
        # The client's own retries would repeat a request that has timed out, and may have been paid for.
        self._client = openai.OpenAI(
            base_url=url.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._gap = 60 / per_minute if per_minute else 0  # seconds between the starts of requests
        self._next_start, self._turn = 0.0, threading.Lock()
        self._stopped = threading.Event()
        self.unsupported: set[str] = set()  # the usual fields that this server has turned down

    def stop(self) -> None:
        """Send no further request."""
        self._stopped.set()

    def close(self) -> None:
        self._client.close()

    def ask(self, content: str | list[dict[str, Any]], schema: Mapping[str, Any]) -> RequestResult | None:
        """None if it was stopped first. Raises what no other item would be spared either."""
        form = {"type": "json_schema", "json_schema": {"name": "answers", "strict": True, "schema": schema}}
        usual, tries = {"temperature": 0, "response_format": form}, 0
        while self._wait_for_turn():
            defaults = {name: usual[name] for name in usual.keys() - self.unsupported - self._parameters.keys()}
            fields = {name: value for name, value in {**defaults, **self._parameters}.items() if value is not None}
            sent = fields | ({"response_format": "json_schema"} if "response_format" in defaults else {})
            messages: Any = [{"role": "user", "content": content}]
            try:
                create = self._client.chat.completions.with_raw_response.create
                return self._read(create(model=self._model, messages=messages, extra_body=fields).content, sent)
            except openai.APITimeoutError:
                return RequestResult(ReplyState.FAILED, reason=f"no reply came within {self._timeout:g} s (--timeout)")
            except openai.APIConnectionError as error:
                cause = self._clean(str(error.__cause__ or error))
                return RequestResult(ReplyState.FAILED, reason=f"the connection failed: {clip(cause, 200)}")
            except openai.APIStatusError as error:
                named = {name for name in defaults if name in error.response.text}
                if named and error.status_code in (400, 422):
                    self.unsupported |= named
                elif attempt := self._after_error(error, tries := tries + 1):
                    return attempt._replace(parameters=sent)
        return None

    def _after_error(self, error: openai.APIStatusError, tries: int) -> RequestResult | None:
        """None if the request is worth repeating, once all threads have paused."""
        status, said = error.status_code, clip(self._clean(error.response.text), 300)
        if error.code in _REFUSALS:
            return RequestResult(ReplyState.REFUSED, said, "the server's content filter stopped it")
        if status == 401:  # its message may quote a part of the key
            held = f"the key in {self._key_variable}" if self._key else "requests without a key"
            raise InputError(f"the endpoint turns down {held}", fix=f"Put its key in {self._key_variable}.")
        if status in (404, 405) or status < 400:
            fix = "Check --model, and that --endpoint is the base of the API, which usually ends in /v1."
            raise InputError(f"the endpoint answers {status}: {said}", fix=fix)
        pause = retry_after(error.response.headers.get("Retry-After"), 10**9) or _FIRST_PAUSE * 2 ** min(tries - 1, 7)
        is_limited = status == 429
        is_spent = status == 402 or error.code == "insufficient_quota" or pause > _LONGEST_PAUSE
        if is_spent or (is_limited and tries == _TRIES_IF_LIMITED):
            raise UnfinishedError(
                f"the endpoint takes no more requests for now ({status}: {said}). "
                "The replies so far are stored: run the same command again later."
            )
        if is_limited or (status >= 500 and tries < _TRIES_IF_DOWN):
            with self._turn:
                self._next_start = max(self._next_start, time.monotonic() + pause)
            return None
        return RequestResult(ReplyState.FAILED, reason=f"the endpoint answered {status}: {said}")

    def _wait_for_turn(self) -> bool:
        while not self._stopped.is_set():
            with self._turn:
                if (left := self._next_start - time.monotonic()) <= 0:
                    self._next_start = time.monotonic() + self._gap
                    return True
            self._stopped.wait(left)
        return False

    def _read(self, body: bytes, sent: Mapping[str, Any]) -> RequestResult:
        try:
            completion = orjson.loads(body)
            choice = completion["choices"][0]
            content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (ValueError, LookupError, TypeError, AttributeError):
            said = clip(self._clean(body.decode(errors="replace")), 200)
            return RequestResult(ReplyState.FAILED, reason=f"what came back is no chat completion: {said}")
        served_by, ending = clip(self._clean(str(completion.get("model") or "")), 200), choice.get("finish_reason")
        attempt = RequestResult(ReplyState.ANSWERED, self._clean(str(refusal or text)), "", served_by, sent)
        if refusal or ending == "content_filter":
            return attempt._replace(state=ReplyState.REFUSED, reason="the model or its content filter refused")
        return attempt._replace(reason="it was cut off at the limit of tokens" if ending == "length" else "")

    def _clean(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text


def _check_url(url: str) -> None:
    """The message never repeats it, since it may hold a key."""
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.netloc)
    except ValueError:
        is_plain = False
    if not (is_plain and parts.scheme in ("http", "https") and url.isprintable()):
        fix = "Give the base of the API, such as http://127.0.0.1:8000/v1, and put a key in OPENAI_API_KEY."
        raise InputError("--endpoint is no plain http or https address", fix=fix)
