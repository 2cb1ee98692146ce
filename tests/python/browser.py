"""Opens a report in headless Chromium, and lists what is wrong with how it looks."""

import base64
import io
import json
import shutil
import unicodedata
from pathlib import Path

import pypdf
from selenium import webdriver

INSPECT = (Path(__file__).parent / "inspect_page.js").read_text()


def installed():
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (
            "--headless=new",
            "--no-sandbox",  # which root, as in CI, cannot have
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--hide-scrollbars",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(
            options, webdriver.ChromeService(shutil.which("chromedriver"))
        )

    def close(self):
        self.driver.quit()

    def open(self, page):
        """Returns the console's messages, and every request but that for the page."""
        self.driver.get("about:blank")
        for log in ("browser", "performance"):
            self.driver.get_log(log)
        self.driver.get(page.as_uri())
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        asked = [
            e["params"]["request"]["url"]
            for e in events
            if e["method"] == "Network.requestWillBeSent"
        ]
        assert page.as_uri() in asked, "requests are not being recorded"
        console = [entry["message"] for entry in self.driver.get_log("browser")]
        return console, [url for url in asked if url not in (page.as_uri(), "data:,")]

    def view(self, width, scheme="light", media="screen"):
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False},
        )
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia",
            {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]},
        )

    def printed(self, inches=(8.27, 11.69)):
        """The text of each page of its PDF, on A4 by default."""
        paper = dict(zip(("paperWidth", "paperHeight"), inches, strict=True))
        pdf = base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", paper)["data"])
        pages = pypdf.PdfReader(io.BytesIO(pdf)).pages
        texts = (unicodedata.normalize("NFKC", page.extract_text()) for page in pages)
        return [" ".join(text.split()) for text in texts]

    def inspect(self):
        """The page's `faults`, its `background` and `ink`, and the `colours` of each figure."""
        return self.driver.execute_script(INSPECT)

    def text(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def sections(self):
        return self.driver.execute_script(
            "return [...document.querySelectorAll('section')].map(e => e.dataset.section)"
        )
