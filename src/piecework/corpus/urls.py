"""Take URLs apart, and keep their secrets out of all that is shown or stored."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

# fsspec chains file systems with "::", which a password or an IPv6 address may hold too.
_BETWEEN_LINKS = re.compile(r"::(?=[\w+.-]+(?:::|://)|[/.~])")
_URL_IN_TEXT = re.compile(r"""[A-Za-z][\w+.-]{0,30}://\S*[^\s'",.)>]""")


def is_url(name: str) -> bool:
    """Whether fsspec reads it."""
    return "://" in name


def is_web(name: str) -> bool:
    """Whether it is read over plain HTTP."""
    return name.lower().startswith(("http://", "https://"))


def links_of(url: str) -> list[str]:
    """Divide a chain: "zip://a::s3://b" gives ["zip://a", "s3://b"]. Nothing follows a web address."""
    links = _BETWEEN_LINKS.split(url)
    last = next((index for index, link in enumerate(links) if is_web(link)), len(links) - 1)
    return [*links[:last], "::".join(links[last:])]


def divide_chain(url: str) -> tuple[str, str, str]:
    """Find the link that names the file: "cache::zip://a::s3://b" gives "cache::", "zip://a", "::s3://b"."""
    links = links_of(url)
    index = next((index for index, link in enumerate(links) if is_url(link)), 0)
    before, after = links[:index], links[index + 1 :]
    return "".join(f"{link}::" for link in before), links[index], "".join(f"::{link}" for link in after)


def _divide_secrets(link: str) -> tuple[str, list[str]]:
    """Return a link without its user name, password, query and fragment, and then those."""
    scheme, _, rest = link.partition("://")
    try:
        parts = urlsplit(f"//{rest}")
        if "@" in rest:
            parts.port  # noqa: B018 (it raises where a bare / ? or # in a password has ended the host early)
        user, _, host = parts.netloc.rpartition("@")
    except ValueError:
        user, _, rest = rest.rpartition("@")
        parts, host = _split_path(rest), ""
    return f"{scheme}://{host}{parts.path}", [*user.split(":", 1), parts.query, parts.fragment]


def _split_path(path: str) -> SplitResult:
    """Split what follows a URL's user, without a look at its host."""
    parts = urlsplit(f"//host/{path}")
    return parts._replace(path=parts.path[1:])


def without_secrets(name: str) -> str:
    """Return the name by which messages and manifests call an input."""
    if not is_url(name):
        return name
    return "::".join(_divide_secrets(link)[0] if is_url(link) else link for link in links_of(name))


def scrubbed(message: str, url: str) -> str:
    """Return what a store said about `url`. It may quote parts of that, or the URL that it redirects to."""
    secrets = set()
    for link in filter(is_url, links_of(url)):
        public, own = _divide_secrets(link)
        message = message.replace(link, public)
        secrets |= {*own, *map(unquote, own)}
    message = _URL_IN_TEXT.sub(lambda match: without_secrets(match[0]), message)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    return re.sub(r"\?[^\s'\"]*=[^\s'\"]*", "", message)  # the query of a relative redirect
