"""Headless Chromium on the status page. It can reach loopback and nothing else."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from support.system import IS_ROOT, eventually

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *["--no-sandbox"] * IS_ROOT]

# The page rests a tenth as long between polls, but waits as long as ever for an answer. Its
# requests are noted, and a test may answer them in `standIn`.
WATCH = """
const {setTimeout: later, fetch: realFetch} = window;
window.setTimeout = (action, delay) => later(action, delay <= 2000 ? delay / 10 : delay);
window.fetched = [];
window.fetch = (url, options) => {
  fetched.push({url: String(url), hidden: document.hidden});
  return window.standIn?.(String(url)) ?? realFetch(url, options);
};"""

# Keeps the page from its next poll, without its knowing, until release() has seen that poll out.
HOLD = """
const [holding] = arguments, {setTimeout: usual} = window;
const atNextRest = action => window.setTimeout = (wake, delay) =>
  delay === 2000 ? action(wake) : usual(wake, delay);
atNextRest(wake => {
  window.release = released => {
    atNextRest(next => { window.resume = next; released(); });
    wake();
  };
  holding();
});
window.carryOn = () => { window.setTimeout = usual; resume(); };"""


class Browser(webdriver.Chrome):
    def __init__(self, hurried=True, patience=30):
        self.patience = patience
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS:
            options.add_argument(flag)
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)
        if hurried:
            self.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})

    def visit(self, daemon, query="", **screen):
        self.emulate(**screen)
        self.get_log("browser")
        self.get("http://{}:{}/{}".format(*daemon.tcp.address, query))
        assert self.wait_for("#live.live") == "live"
        return self

    def emulate(self, width=1200, height=900, scheme="light"):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def evaluate(self, expression, *arguments):
        return self.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def wait_for(self, selector, *parts, timeout=None):
        """The text of the first element that comes to hold all these parts."""
        return eventually(lambda: next((text for text in self.texts(selector)
                                        if all(part in text for part in parts)), None),
                          timeout or self.patience)

    def requests(self, path):
        return sum(path in request["url"] for request in self.evaluate("fetched"))

    def in_view(self, selector):
        box = self.find_element("css selector", selector).rect
        top = box["y"] - self.evaluate("scrollY")
        return 0 <= top < top + box["height"] <= self.evaluate("innerHeight")

    def press(self, text):
        """Presses the first button with this text from the keyboard."""
        self.wait_for("button", text)
        self.find_element("xpath", f"//button[text()='{text}']").send_keys(" ")

    def after_one_poll(self, change, selector):
        """The texts that the first poll shows after change() was called between two polls."""
        self.execute_async_script(HOLD)
        change()
        self.execute_async_script("release(arguments[0])")
        texts = self.texts(selector)
        self.execute_script("carryOn()")
        return texts
