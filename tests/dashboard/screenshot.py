"""Takes docs/images/dashboard.png: cmake --build build --target dashboard_screenshot"""

import sys

from browser import Browser
from local_cluster import LocalCluster
from support import ROOT, output, wait_for

CHURN = "churn.csv --label left"
ENDED = {
    "churn": "",
    "churn, few features": "--standardize --l1 auto",
    "churn, SVM": "--loss hinge",
}
RUNNING = """--ignore customer,age,months,monthly_fee --categorical support_calls
             --method sgd --batch 4096 --steps 30000 --constraint l2-ball:2 --no-intercept"""

with LocalCluster() as cluster, Browser() as page:
    output(sys.executable, ROOT / "docs/make_churn.py", cluster.folder)
    for name in ("worker-1", "worker-2"):
        cluster.start_worker(name)

    def submit(name, flags):
        return cluster.talweg("submit", *CHURN.split(), *flags.split(), "--name", name)

    for name, flags in ENDED.items():
        cluster.talweg("wait", submit(name, flags))
    page.prefer("light")
    page.get(cluster.start_dashboard()[1])
    job = submit("churn, SGD in a ball", RUNNING)
    page.click(f"a[href='#{job}']")
    page.await_text("#plot")
    wait_for("a long curve", lambda: any(point["x"] > 12_000 for point in page.curves()["gap"]))
    page.set_window_size(1360, 1300)
    page.await_text(".weight")
    page.find_element("tag name", "body").screenshot(str(ROOT / "docs/images/dashboard.png"))
