# Small broken programs, from which capture_debugger_cases.py makes the eval's default cases.
# `fault` is the file in which the fault was planted, and `exception` is what it raises. `entry` is the module
# whose main() is called. Each of `runs` is a runner, then optionally `+` and a way to dress its output.

- id: missing-price
  family: lookup
  exception: KeyError
  fault: shop/prices.py
  entry: shop.cart
  runs: [script, pytest-long, pytest-line+gitlab]
  files:
    shop/prices.py: |
      PRICES = {"apple": 3, "plum": 2}

      def price_of(item):
          return PRICES[item.title()]
    shop/cart.py: |
      from shop.prices import price_of

      def main():
          return sum(price_of(item) for item in ["apple", "plum"])

- id: wrapped-setting
  family: chained
  exception: ValueError
  fault: service/ports.py
  entry: service.start
  runs: [script+github, pytest-long+windows, pytest-short, unittest]
  files:
    service/ports.py: |
      def port_of(address):
          return int(address.split(":")[0])
    service/start.py: |
      from service.ports import port_of

      class StartupError(Exception):
          pass

      def main():
          try:
              return port_of("localhost:8080")
          except Exception as error:
              raise StartupError("the service could not start") from error

- id: failing-cleanup
  family: chained
  exception: ZeroDivisionError
  fault: stats/means.py
  entry: stats.report
  runs: [script-3.12+jenkins, pytest-colour]
  files:
    stats/means.py: |
      def mean(values):
          return sum(values) / len(values[3:])
    stats/report.py: |
      from stats.means import mean

      def main():
          sink = None
          try:
              try:
                  return mean([1, 2, 3])
              finally:
                  sink.close()
          except AttributeError:
              raise RuntimeError("the report was not written")

- id: half-a-document
  family: through_a_library
  exception: JSONDecodeError
  fault: feed/parse.py
  entry: feed.sync
  runs: [script-3.13-colour, pytest-long+github, pytest-native]
  files:
    feed/parse.py: |
      import json

      def parse(body):
          return json.loads(body[:-1])
    feed/sync.py: |
      from feed.parse import parse

      def main():
          return parse('{"items": [1, 2]}')

- id: wrong-date-format
  family: through_a_library
  exception: ValueError
  fault: diary/dates.py
  entry: diary.agenda
  runs: [script+windows, pytest-short+compose]
  files:
    diary/dates.py: |
      from datetime import datetime

      def day_of(text):
          return datetime.strptime(text, "%d/%m/%Y").date()
    diary/agenda.py: |
      from diary.dates import day_of

      def main():
          return day_of("2024-03-09")

- id: callback-from-a-library
  family: through_a_library
  exception: AttributeError
  fault: export/encoding.py
  entry: export.job
  runs: [script-3.13, pytest-xdist]
  files:
    export/encoding.py: |
      def encode(value):
          return value.iso_format()
    export/job.py: |
      import datetime
      import json

      from export.encoding import encode

      def main():
          return json.dumps({"day": datetime.date(2024, 3, 9)}, default=encode)

- id: bad-record-size
  family: unusual_name
  exception: error
  fault: wire/header.py
  entry: wire.client
  runs: [script+docker-build, pytest-short]
  files:
    wire/header.py: |
      import struct

      def length_of(packet):
          return struct.unpack(">I", packet[:2])[0]
    wire/client.py: |
      from wire.header import length_of

      def main():
          return length_of(b"\0\0\0\4ping")

- id: own-exception
  family: unusual_name
  exception: Overdrawn
  fault: bank/account.py
  entry: bank.transfer
  runs: [unittest+jenkins, pytest-long]
  files:
    bank/account.py: |
      class Overdrawn(Exception):
          pass

      def withdraw(balance, amount):
          if amount < balance:
              raise Overdrawn(f"cannot take {amount} from {balance}")
          return balance - amount
    bank/transfer.py: |
      from bank.account import withdraw

      def main():
          return withdraw(100, 30)

- id: exhausted-iterator
  family: unusual_name
  exception: StopIteration
  fault: pages/cursor.py
  entry: pages.listing
  runs: [script+syslog, unittest-verbose]
  files:
    pages/cursor.py: |
      def first(rows):
          rows = iter(rows)
          print("rows:", len(list(rows)))
          return next(rows)
    pages/listing.py: |
      from pages.cursor import first

      def main():
          return first(["a", "b"])

- id: message-of-many-lines
  family: misleading_text
  exception: LookupError
  fault: rules/check.py
  entry: rules.load
  runs: [script, pytest-long+gitlab, unittest-3.13]
  files:
    rules/check.py: |
      def check(rules):
          if rules:
              raise LookupError(
                  "no rule matched; each was tried:\nTypeError: not for numbers\n\nTypeError: not for lists"
              )
    rules/load.py: |
      from rules.check import check

      def main():
          check(["numbers", "lists"])

- id: traceback-in-a-docstring
  family: misleading_text
  exception: IndexError
  fault: text/words.py
  entry: text.title
  runs: [pytest-long, pytest-locals+compose]
  files:
    text/words.py: |
      def last_word(line):
          """The last word of a line.

          >>> last_word(None)
          Traceback (most recent call last):
            File "example.py", line 1, in <module>
          AttributeError: 'NoneType' object has no attribute 'split'
          """
          words = line.split()
          return words[len(words)]
    text/title.py: |
      from text.words import last_word

      def main():
          return last_word("a short title")

- id: noisy-output
  family: misleading_text
  exception: TypeError
  fault: mail/footer.py
  entry: mail.send
  runs: [pytest-long+jenkins, pytest-xdist+github, script+json]
  files:
    mail/footer.py: |
      def footer(year):
          return "Sent in " + year
    mail/send.py: |
      import logging
      import warnings

      from mail.footer import footer

      def main():
          warnings.warn("footer() will take a date", UserWarning)
          for attempt in range(3):
              logging.error("ConnectionError on attempt %d; trying again", attempt)
          return footer(2024)

- id: task-group
  family: exception_group
  exception: KeyError
  fault: crawl/hosts.py
  entry: crawl.run
  runs: [script, pytest-long, unittest-3.13+github]
  files:
    crawl/hosts.py: |
      async def address_of(host):
          return {"docs": "10.0.0.2"}[host.upper()]
    crawl/run.py: |
      import asyncio

      from crawl.hosts import address_of

      async def crawl():
          async with asyncio.TaskGroup() as tasks:
              tasks.create_task(address_of("docs"))
              tasks.create_task(asyncio.sleep(5))

      def main():
          asyncio.run(crawl())

- id: nested-groups
  family: exception_group
  exception: UnicodeDecodeError
  fault: ingest/decode.py
  entry: ingest.batch
  runs: [script-3.13-colour+gitlab, pytest-short+windows, script+compose]
  files:
    ingest/decode.py: |
      def decode(data):
          return data.decode("ascii")
    ingest/batch.py: |
      from ingest.decode import decode

      def load(data):
          try:
              return decode(data)
          except Exception as error:
              raise OSError("the row was not loaded") from error

      def main():
          errors = []
          for data in ["café".encode(), "thé".encode()]:
              try:
                  load(data)
              except OSError as error:
                  errors.append(error)
          try:
              raise ExceptionGroup("batch", [ExceptionGroup("rows", errors), TimeoutError("gave up")])
          except ExceptionGroup as group:
              raise RuntimeError("the batch failed") from group

- id: worker-process
  family: concurrency
  exception: OverflowError
  fault: growth/model.py
  entry: growth.pool
  runs: [script, pytest-long, pytest-short+docker-build]
  files:
    growth/model.py: |
      import math

      def grow(percent):
          return math.exp(percent * 100)
    growth/pool.py: |
      from concurrent.futures import ProcessPoolExecutor

      from growth.model import grow

      def main():
          with ProcessPoolExecutor(1) as pool:
              return pool.submit(grow, 12).result()

- id: worker-thread
  family: concurrency
  exception: RuntimeError
  fault: cache/sweep.py
  entry: cache.upkeep
  runs: [script-3.12, unittest+windows]
  files:
    cache/sweep.py: |
      def sweep(entries):
          for key in entries:
              del entries[key]
    cache/upkeep.py: |
      from concurrent.futures import ThreadPoolExecutor

      from cache.sweep import sweep

      def main():
          with ThreadPoolExecutor(1) as pool:
              pool.submit(sweep, {"a": 1, "b": 2}).result()

- id: missing-colon
  family: import
  exception: SyntaxError
  fault: plugins/resize.py
  entry: plugins.host
  runs: [script, pytest-long, unittest]
  fails_on_import: true
  files:
    plugins/resize.py: |
      def resize(width, height)
          return width // 2, height // 2
    plugins/host.py: |
      from plugins.resize import resize

      def main():
          return resize(4, 4)

- id: misspelt-module
  family: import
  exception: ModuleNotFoundError
  fault: charts/colours.py
  entry: charts.draw
  runs: [pytest-colour+github, script-3.13]
  fails_on_import: true
  files:
    charts/colours.py: |
      import coloursys

      def hue(*rgb):
          return coloursys.rgb_to_hsv(*rgb)[0]
    charts/draw.py: |
      from charts.colours import hue

      def main():
          return hue(1, 0, 0)

- id: endless-walk
  family: recursion
  exception: RecursionError
  fault: tree/walk.py
  entry: tree.size
  runs: [script, pytest-short]
  files:
    tree/walk.py: |
      def count(node):
          return 1 + count(node)
    tree/size.py: |
      from tree.walk import count

      def main():
          return count({"children": []})

- id: broken-invariant
  family: assertion
  exception: AssertionError
  fault: ledger/split.py
  entry: ledger.bill
  runs: [pytest-line, unittest-verbose+gitlab, pytest-verbose]
  files:
    ledger/split.py: |
      def split(cents, ways):
          shares = [cents // ways] * ways
          assert sum(shares) == cents
          return shares
    ledger/bill.py: |
      from ledger.split import split

      def main():
          return split(100, 3)

- id: wrong-folder
  family: files
  exception: FileNotFoundError
  fault: pagegen/templates.py
  entry: pagegen.build
  runs: [script+windows, pytest-native+jenkins]
  files:
    pagegen/templates.py: |
      from pathlib import Path

      def template(name):
          return (Path("template") / name).read_text()
    pagegen/build.py: |
      from pagegen.templates import template

      def main():
          return template("index.html")

- id: misnamed-column
  family: through_a_library
  exception: OperationalError
  fault: people/queries.py
  entry: people.directory
  runs: [script+compose, pytest-locals]
  files:
    people/queries.py: |
      def names(database):
          return database.execute("SELECT fullname FROM people").fetchall()
    people/directory.py: |
      import sqlite3

      from people.queries import names

      def main():
          database = sqlite3.connect(":memory:")
          database.execute("CREATE TABLE people (name)")
          try:
              return names(database)
          except sqlite3.Error as error:
              error.add_note("ValueError is not what this is: check the schema")
              raise

- id: host-bits-set
  family: through_a_library
  exception: ValueError
  fault: net/ranges.py
  entry: net.firewall
  runs: [script-3.12+json, pytest-long]
  files:
    net/ranges.py: |
      import ipaddress

      def network(address):
          return ipaddress.ip_network(f"{address}/24")
    net/firewall.py: |
      from net.ranges import network

      def main():
          return network("10.0.0.7")
