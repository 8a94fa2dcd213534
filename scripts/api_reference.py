"""Print docs/api.md from the signatures and docstrings of the public names."""

import dataclasses
import inspect
import re
import textwrap

import bandits_jax as bj

OPENING = """# API reference

All names are attributes of `bandits_jax`. The examples call it `bj`, and use `jax`, `jnp` and `np`.
The annotations in the source give the array shapes. K counts the arms and N the experts.
`scripts/api_reference.py` writes this page from the docstrings."""
# By package, in the page's order. Any other package follows, under its own name.
TITLES = {
    "experiments": "Experiments",
    "results": "Statistics",
    "sweeps": "Setting up",
    "core": "Protocols and the scan",
    "learners": "Learners",
    "worlds": "Worlds",
    "allocation": "Reward against error",
    "simulation": "Whole runs",
    "backend": "Back ends",
    "errors": "Errors",
}
FIELDS = ("Args", "Attributes")


def default(value):
    """A default as one would write it, in words that no version of Python or JAX changes."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return f"{type(value).__name__}({'' if value == type(value)() else '...'})"
    if callable(value):
        return value.__name__.replace("<lambda>", "...")
    return f"{value:g}" if isinstance(value, float) and len(repr(value)) > 8 else repr(value)


def signature(name, definition):
    words = []
    for x in inspect.signature(definition).parameters.values():
        if x.kind is x.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {x.VAR_POSITIONAL: "*", x.VAR_KEYWORD: "**"}.get(x.kind, "")
        words.append(stars + x.name + ("" if x.default is x.empty else f"={default(x.default)}"))
    return f"{name}({', '.join(word for word in words if word != 'self')})"


def markdown(docstring):
    """A docstring's opening text, then each of its sections."""
    opening, *rest = re.split(r"^([A-Z]\w+):\n", inspect.cleandoc(docstring), flags=re.M)
    yield opening.strip()
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        text = textwrap.dedent(text).strip()
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        elif title in FIELDS:
            yield f"**{title}**\n\n" + re.sub(r"^(\S+):", r"- `\1`:", text, flags=re.M)
        else:
            yield f"**{title}:** {text}"


def members(cls):
    """A line for each documented public method or property that the class itself defines."""
    fields = getattr(cls, "__dataclass_fields__", {})  # a field's default may be a function
    for name, member in vars(cls).items():
        routine = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        if name[0] != "_" and name not in fields and (routine or isinstance(member, property)):
            member = getattr(cls, name)
            if member.__doc__:
                head = signature(name, member) if routine else name
                yield f"- `{head}`: {' '.join(member.__doc__.split())}"


def documented_bases(definition):
    """The nearest ones that a reader can look up."""
    for base in getattr(definition, "__bases__", ()):
        if base.__name__ in bj.__all__ or base.__name__.endswith("Error"):
            yield base
        else:
            yield from documented_bases(base)


def entry(name):
    definition = getattr(bj, name)
    is_class = inspect.isclass(definition)
    head = name if is_class and issubclass(definition, Exception) else signature(name, definition)
    wrapped = textwrap.fill(head, 100, subsequent_indent="    ")
    blocks = [f"### `{name}`", f"```text\n{wrapped}\n```"] if head != name else [f"### `{name}`"]
    bases = [x.__name__ for x in documented_bases(definition)]
    if known := [f"`{x}`" for x in bases]:
        blocks.append(f"Extends {' and '.join(known)}.")
    blocks += markdown(definition.__doc__)
    if is_class and (lines := list(members(definition))):
        blocks += ["**Members**", "\n".join(lines)]
    return blocks


def reference():
    packages = {package: [] for package in TITLES}
    for name in sorted(bj.__all__, key=str.lower):
        packages.setdefault(getattr(bj, name).__module__.split(".")[1], []).append(name)
    contents, blocks = ["| Section | Names |", "|---|---|"], []
    for package, names in packages.items():
        title = TITLES.get(package, package.capitalize())
        contents.append(f"| {title} | {', '.join(f'[`{x}`](#{x.lower()})' for x in names)} |")
        blocks += [f"## {title}", *(block for name in names for block in entry(name))]
    return "\n\n".join([OPENING, "\n".join(contents), *blocks])


if __name__ == "__main__":
    print(reference())
