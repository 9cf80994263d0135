"""Reading the page as a person does."""

from harness.waiting import wait_until

PHONE = {"width": 390, "height": 844}
MARKUP = "</script><!--<img src=x onerror=alert(1)><b>"


def expect(browser, selector, wanted):
    """Waits until the elements have those texts, or until one of them holds that text."""
    def matches():
        texts = browser.texts(selector)
        return texts == wanted if isinstance(wanted, list) else any(wanted in text for text in texts)

    try:
        wait_until(matches, "")
    except AssertionError:
        raise AssertionError(f"{selector} reads {browser.texts(selector)}, and not {wanted}") from None


def drawn(browser):
    """Waits until the page has drawn what was done to it."""
    browser.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def text(browser, selector):
    drawn(browser)
    return browser.texts(selector)[0]


def lanes(browser):
    drawn(browser)
    return browser.texts("#rows .title")


def small_targets(browser):
    """The controls in use that are under 44 pixels either way."""
    return browser.value("""
        [...document.querySelectorAll("button, input, select, summary, #axis, #overview, #rows .label")]
        .filter((each) => each.offsetWidth && Math.min(each.offsetWidth, each.offsetHeight) < 44)
        .map((each) => each.id || each.textContent)""")


def is_too_wide(browser):
    return browser.value("document.documentElement.scrollWidth > document.documentElement.clientWidth")
