# Installed packages that capture_broken_packages.py breaks. Each has `tests`, which are its own and are given
# to pytest, or a `use`: a few lines that work as long as the package is whole. `unittest` says that unittest
# can run the tests too. `compiled` says that it needs an extension built for the running Python.

jsonschema:
  compiled: true
  unittest: true
  tests: [tests/test_format.py, tests/test_types.py, tests/test_utils.py]
referencing:
  compiled: true
  tests: [tests/test_core.py, tests/test_exceptions.py]
regex:
  compiled: true
  unittest: true
  tests: ["tests/test_regex.py::RegexTests"]
sortedcontainers:
  tests: [sorteddict.py, sortedlist.py, sortedset.py]
yaml:
  use: |
    import yaml
    data = yaml.safe_load("a: &x [1, 2.5, {b: null}]\nc: *x\nd: |\n  text\ne: 2024-03-09")
    assert yaml.safe_load(yaml.safe_dump(data)) == data
click:
  use: |
    import click
    @click.command()
    @click.option("--count", type=click.IntRange(1, 9), default=1, help="How many.")
    @click.argument("name")
    def greet(count, name):
        click.echo(name * count)
    greet(["--count", "2", "x"], standalone_mode=False)
    greet(["--help"], standalone_mode=False)
dateutil:
  use: |
    from dateutil import parser, relativedelta, rrule
    start = parser.parse("9 March 2024 10:15 +01:00") + relativedelta.relativedelta(months=2)
    assert len(list(rrule.rrulestr("FREQ=WEEKLY;COUNT=4;BYDAY=MO", dtstart=start))) == 4
packaging:
  use: |
    from packaging.requirements import Requirement
    wanted = Requirement("shop[fast]>=1.2,!=1.5.*; python_version > '3'")
    assert wanted.marker.evaluate() and list(wanted.specifier.filter(["1.4", "1.5.1"])) == ["1.4"]
markdown_it:
  use: |
    from markdown_it import MarkdownIt
    assert "<em>" in MarkdownIt().render("# A\n\n- *b* [c](d)\n\n> `e`\n\n```\nf\n```\n")
pycparser:
  use: |
    from pycparser import c_generator, c_parser
    tree = c_parser.CParser().parse("struct p {int x;}; int f(int a) { while (a) a -= 1; return a * 2; }")
    assert "while" in c_generator.CGenerator().visit(tree)
rich:
  use: |
    from rich.console import Console
    from rich.table import Table
    table = Table("name", "price")
    table.add_row("[bold]pear[/]", "3")
    Console(width=40).print(table, {"a": [1, 2]})
tenacity:
  use: |
    import tenacity
    answers = iter([None, None, 3])
    retry = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(5), retry=tenacity.retry_if_result(lambda value: value is None)
    )
    assert retry(next, answers) == 3
anyio:
  use: |
    import anyio
    async def talk():
        send, receive = anyio.create_memory_object_stream(1)
        async with send, receive, anyio.create_task_group() as tasks:
            tasks.start_soon(send.send, 1)
            tasks.start_soon(receive.receive)
            tasks.start_soon(anyio.sleep, 0.01)
    anyio.run(talk)
httpx:
  use: |
    import httpx
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json={"ok": True}))
    with httpx.Client(transport=transport, auth=("a", "b")) as client:
        assert client.post("http://shop.invalid/cart", params={"q": 1}, json=[1]).json()["ok"]
