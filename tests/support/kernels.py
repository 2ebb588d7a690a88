"""The first steps of the manual's page on measured values, as a user takes them."""


def add_kernels(window, sheet):
    window.drop(sheet.parent)
    window.click(window.page("Objects").main)
    window.drop(sheet)


def train_on_kernels(window, sheet):
    add_kernels(window, sheet)
    page = window.page("Train")
    window.choose(page.source, "column moisture")
    window.menu(page.further.button, "oil")
    window.choose(page.preset, "PLS regression")
    window.click(page.main)
    return page
