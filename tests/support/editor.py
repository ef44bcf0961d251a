"""Works the chain editor with real pointer events, as its user would."""


class Editor:
    def __init__(self, page):
        self.page = page

    def open(self, installation, name):
        self.page.goto(f"{installation.url}/chains/?name={name}")
        self.page.get_by_role("link", name=name).first.click()
        self.page.get_by_role("link", name="Edit", exact=True).click()
        self.settle()

    def settle(self):
        """Until every request is answered. Not by `expect`, which keeps the page busy describing itself meanwhile."""
        self.page.locator("#chain-editor[aria-busy=false]").wait_for(state="attached")

    def node(self, name):
        node = {"START": "start", "END": "end:0", "END 1": "end:1"}.get(name, name if ":" in name else f"step:{name}")
        return self.page.locator(f"#canvas [data-node='{node}']")

    def middle(self, name):
        return middle_of(self.node(name).locator("> :is(rect, .shape)").first)

    def handle(self, name, outcome="succeeded"):
        return middle_of(self.node(name).locator(f"[data-handle={'always' if name == 'START' else outcome}]"))

    def on_arrow(self, tail, head):
        ends = [self.node(name).get_attribute("data-node") for name in (tail, head)]
        path = self.page.locator(".arrow[data-tail='{}'][data-head='{}'] .reach".format(*ends))
        halfway = "p => p.getPointAtLength(p.getTotalLength() / 2).matrixTransform(p.getScreenCTM())"
        return tuple(path.evaluate(f"p => {{ const {{x, y}} = ({halfway})(p); return [x, y] }}"))

    def spot(self, across, down):
        """As parts of the canvas's size."""
        box = self.page.locator("#canvas").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def empty_spot(self):
        """With room for a step."""
        find = """() => {
            const [canvas, ...boxes] = [...document.querySelectorAll("#canvas, #canvas .node")]
                .map((each) => each.getBoundingClientRect());
            for (let x = canvas.right - 100; x > canvas.left + 100; x -= 15)
                for (let y = canvas.top + 60; y < canvas.bottom - 100; y += 15)
                    if (boxes.every((b) => x + 85 < b.left || x - 85 > b.right || y + 32 < b.top || y - 32 > b.bottom)
                        && document.elementFromPoint(x, y).matches("svg.graph")) return [x, y];
        }"""
        return tuple(self.page.evaluate(find))

    def drawings(self):
        """What the canvas shows, and what the server draws of the saved draft."""
        return self.page.evaluate("""async () => {
            const {graph} = await (await fetch(document.getElementById("chain-editor").dataset.url)).json();
            const saved = new DOMParser().parseFromString(graph, "text/html");
            return [document.querySelector("#canvas svg"), saved.querySelector("svg")].map((svg) =>
                [...svg.children].map((it) => [it.getAttribute("transform"), it.matches(".loose"), it.innerHTML]));
        }""")

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        self.settle()

    def click(self, point, **options):
        self.page.mouse.click(*point, **options)
        self.settle()

    def press(self, name):
        """The button of that name, in the dialog if one is open."""
        scope = self.page.locator("dialog[open]") if self.page.locator("dialog[open]").count() else self.page
        scope.get_by_role("button", name=name).first.click()
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def bring(self, piece, point):
        self.drag(middle_of(self.page.locator("#palette").get_by_role("button", name=piece, exact=True)), point)

    def connect(self, tail, head, outcome="succeeded"):
        self.drag(self.handle(tail, outcome), self.middle(head))


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
