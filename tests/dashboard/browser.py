"""Headless Chromium, which can reach nothing but this machine."""

import shutil

from support import skip_if, wait_for

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    skip_if("it needs python3-selenium")
skip_if(not shutil.which("chromedriver") and "it needs chromium-driver")


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in (
            "--headless",
            "--no-sandbox",  # Its sandbox does not start as root.
            "--disable-dev-shm-usage",
            "--disable-gpu",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1360,1000",
        ):
            options.add_argument(flag)
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(options=options, service=Service(shutil.which("chromedriver")))

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.execute_script(
            """return [...document.querySelectorAll(arguments[0])]
                 .filter((node) => node.checkVisibility()).map((node) => node.textContent)""",
            selector,
        )

    def await_text(self, selector, part=""):
        wait_for(f"{part!r} in {selector}", lambda: any(part in t for t in self.texts(selector)))

    def await_count(self, selector, count):
        wait_for(f"{count} of {selector}", lambda: len(self.texts(selector)) == count)

    def click(self, selector):
        self.await_text(selector)
        self.find_element("css selector", selector).click()

    def curves(self):
        return self.execute_script(
            """return Object.fromEntries(
                 Chart.getChart("curves").data.datasets.map((set) => [set.label, set.data]))"""
        )

    def prefer(self, colour_scheme):
        feature = {"name": "prefers-color-scheme", "value": colour_scheme}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
