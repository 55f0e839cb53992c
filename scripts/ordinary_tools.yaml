# Tools written by a model in its usual way, with no regard for our rules. check_proposals.py runs them.
- name: monthly_sales
  description: Total the sales for each month and region.
  category: analysis
  schema: &path {type: object, properties: {path: {type: string}}, required: [path]}
  grants: {read: [data]}
  expected_args: {path: data/sales.csv}
  implementation: |
    import pandas as pd
    from pathlib import Path

    def run(path: Path) -> dict:
        df = pd.read_csv(path, parse_dates=["day"])
        df["month"] = df["day"].dt.to_period("M")
        return {
            "file": path.name,
            "totals": df.groupby(["month", "region"]).agg({"units": ["sum", "mean"]}),
            "rows": df.to_dict("records"),
            "missing": df.isna().sum(),
            "types": df.dtypes.to_dict(),
            "first": df["day"].min(),
        }
- name: fit_line
  description: Fit a line to points and give its p-value.
  category: statistics
  schema: &values {type: object, properties: {values: {type: array, items: {type: number}}}, required: [values]}
  expected_args: {values: [1, 2.5, 2.9, 4.2]}
  implementation: |
    import numpy as np
    from scipy import stats

    def run(values):
        y = np.asarray(values, dtype=np.float32)
        fit = stats.linregress(np.arange(len(y)), y)
        return {"slope": fit.slope, "significant": fit.pvalue < 0.05, "peak": y.argmax(), "y": y,
                "inverse": np.linalg.inv(np.eye(2) * y[1])}
- name: cluster_values
  description: Group numbers into two clusters.
  category: analysis
  schema: *values
  dependencies: [scikit-learn, numpy]
  expected_args: {values: [1, 1.2, 8, 8.3]}
  implementation: |
    import numpy as np
    from sklearn.cluster import KMeans

    def run(values: list[float]) -> dict:
        model = KMeans(n_clusters=2, n_init=3, random_state=0).fit(np.array(values).reshape(-1, 1))
        return {"labels": model.labels_, "centres": model.cluster_centers_.ravel()}
- name: query_rows
  description: Run SQL over a CSV file.
  category: data
  schema: *path
  grants: {read: [data]}
  expected_args: {path: data/sales.csv}
  implementation: |
    import duckdb

    def run(path: str) -> dict:
        rows = duckdb.sql(f"select region, max(day), sum(price) from read_csv_auto('{path}') group by 1").fetchall()
        return {"rows": rows}
- name: top_regions
  description: Rank the regions by revenue.
  category: data
  schema: *path
  grants: {read: [data]}
  expected_args: {path: data/sales.csv}
  implementation: |
    # /// script
    # dependencies = ["polars"]
    # ///
    import polars as pl

    def run(path: str):
        frame = pl.read_csv(path, try_parse_dates=True)
        return frame.group_by("region").agg((pl.col("units") * pl.col("price")).sum(), pl.col("day").max())
- name: plot_histogram
  description: Plot a histogram and return it as PNG.
  category: visualization
  schema: *values
  expected_args: {values: [1, 2, 2, 3]}
  implementation: |
    import base64
    import os
    import tempfile

    import matplotlib.pyplot as plt

    def run(values):
        plt.hist(values)
        plt.title("Histogram")
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "plot.png")
            plt.savefig(path)
            with open(path, "rb") as f:
                return {"image": base64.b64encode(f.read()).decode()}
- name: check_endpoints
  description: Check several endpoints at once.
  category: monitoring
  schema: &names {type: object, properties: {names: {type: array, items: {type: string}}}, required: [names]}
  grants: {hosts: ["127.0.0.1:18731"]}
  expected_args: {names: [health, ready]}
  implementation: |
    import asyncio
    import httpx

    async def run(names: list[str]) -> list[dict]:
        async with httpx.AsyncClient(base_url="http://127.0.0.1:18731") as client:
            replies = await asyncio.gather(*(client.get(f"/{name}") for name in names))
        return [{"url": str(r.url), "status": r.status_code, "took": r.elapsed} for r in replies]
- name: fetch_all
  description: Fetch several pages with aiohttp.
  category: web_research
  schema: *names
  grants: {hosts: ["GET 127.0.0.1:18731/*"]}
  expected_args: {names: [a, b]}
  implementation: |
    import asyncio
    import aiohttp

    async def fetch(session, name):
        async with session.get(f"http://127.0.0.1:18731/{name}") as reply:
            return await reply.json()

    async def run(names):
        async with aiohttp.ClientSession() as session:
            return {"pages": await asyncio.gather(*(fetch(session, name) for name in names))}
- name: plan_meeting
  description: Give the next dates of a weekly meeting.
  category: utility
  schema:
    type: object
    properties: {meeting: {type: object, properties: {title: {type: string}, start: {type: string}}}}
    required: [meeting]
  expected_args: {meeting: {title: Review, start: "2027-01-04T09:00:00"}}
  implementation: |
    from __future__ import annotations

    import uuid
    from datetime import datetime
    from enum import Enum
    from typing import List, Optional

    import pytz
    from dateutil.rrule import WEEKLY, rrule
    from pydantic import BaseModel, Field

    class Kind(str, Enum):
        WEEKLY = "weekly"

    class Meeting(BaseModel):
        title: str
        start: datetime
        kind: Kind = Kind.WEEKLY

    class Plan(BaseModel):
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        meeting: Meeting
        dates: List[datetime]

    def run(meeting: Optional[Meeting]) -> Plan:
        start = pytz.timezone("Europe/Paris").localize(meeting.start)
        return Plan(meeting=meeting, dates=list(rrule(WEEKLY, count=3, dtstart=start)))
- name: count_words_fast
  description: Count the words of many texts in parallel.
  category: text
  schema: *names
  expected_args: {names: [one two, three]}
  implementation: |
    import logging
    import os
    import queue
    import sys
    import threading
    from collections import Counter
    from concurrent.futures import ThreadPoolExecutor, as_completed

    logging.basicConfig(level=logging.INFO, stream=sys.stderr)
    log = logging.getLogger(os.path.basename(__file__))

    def run(names):
        total, lock = Counter(), threading.Lock()
        def count(text):
            with lock:
                total.update(text.split())
        with ThreadPoolExecutor(max_workers=(os.cpu_count() or 1) * 2) as pool:
            for future in as_completed(pool.submit(count, name) for name in names):
                future.result()
        log.info("done on %s", sys.platform)
        return {"counts": total, "words": total.keys()}

    if __name__ == "__main__":
        print(run(sys.argv[1:]))
- name: render_report
  description: Render a Markdown report as HTML and give its headings.
  category: text
  schema: *names
  dependencies: [lxml, jinja2, markdown]
  expected_args: {names: [First, Second]}
  implementation: |
    import markdown
    from jinja2 import Template
    from lxml import html

    def run(names):
        page = markdown.markdown(Template("{% for n in names %}# {{ n }}\n{% endfor %}").render(names=names),
                                 extensions=["tables", "toc"])
        return {"html": page, "headings": html.fromstring(page).xpath("//h1/text()")}
- name: type_check
  description: Type-check the repository with mypy.
  category: dev
  schema: *path
  grants: {read: [repo], exec: [mypy]}
  limits: {seconds: 120, memory_mb: 1024}
  expected_args: {path: repo/calc.py}
  implementation: |
    import subprocess

    def run(path):
        done = subprocess.run(["mypy", path], capture_output=True, text=True)
        assert done.returncode < 2, done.stderr
        return {"passed": done.returncode == 0, "report": done.stdout}
- name: test_repo
  description: Run the repository's tests from inside it.
  category: testing
  schema: *path
  grants: {read: [repo], exec: [pytest]}
  expected_args: {path: test_calc.py}
  implementation: |
    import asyncio
    import os
    from pathlib import Path

    REPO = Path(__file__).resolve().parent / "repo"

    async def run(path):
        process = await asyncio.create_subprocess_exec(
            "pytest", "-x", path, cwd=REPO, env={**os.environ, "CI": "1"}, stdout=asyncio.subprocess.PIPE)
        out, _ = await process.communicate()
        assert process.returncode == 0, out
        return {"summary": out.decode().splitlines()[-1]}
- name: export_sheet
  description: Write the sales as an Excel workbook.
  category: filesystem
  schema: *path
  dependencies: [pandas, openpyxl]
  grants: {read: [data], write: [out]}
  expected_args: {path: data/sales.csv}
  implementation: |
    from pathlib import Path
    import pandas as pd

    def run(path):
        target = Path("out") / "sales.xlsx"
        target.parent.mkdir(parents=True, exist_ok=True)
        pd.read_csv(path).to_excel(target, index=False)
        return {"path": target, "bytes": target.stat().st_size}
- name: label_image
  description: Write a label on an image and return a thumbnail.
  category: image
  schema: *path
  grants: {read: [data]}
  expected_args: {path: data/pic.png}
  implementation: |
    from PIL import Image, ImageDraw, ImageFont

    def run(path):
        image = Image.open(path).convert("RGB")
        try:
            font = ImageFont.truetype("DejaVuSans.ttf", 24)
        except OSError:
            font = ImageFont.load_default()
        ImageDraw.Draw(image).text((10, 10), "Draft", font=font, fill="red")
        image.thumbnail((64, 64))
        return {"size": image.size, "mode": image.mode, "colours": len(image.getcolors(4096))}
