"""The shop that the browser tasks use. Usage: shop.py FOLDER, in which its orders are kept."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

PORT = 8765
ITEMS = {
    "trail-lantern": ("Trail Lantern", "34.50", 12),
    "camp-stove": ("Camp Stove", "59.00", 4),
    "head-torch": ("Head Torch", "19.00", 30),
}
FORM = """<form method="post" action="/order"><input type="hidden" name="item" value="{}">
<label>Quantity <input name="quantity" value="1"></label> <label>Postcode <input name="postcode"></label>
<label>Delivery <select name="delivery"><option>standard</option><option>express</option></select></label>
<button>Place order</button></form>"""


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        key = self.path.removeprefix("/item/")
        if key in ITEMS:
            name, price, stock = ITEMS[key]
            self.page(name, f"<p>Price: {price} EUR</p><p>In stock: {stock}</p>{FORM.format(key)}")
        else:
            links = "".join(f'<li><a href="/item/{key}">{item[0]}</a></li>' for key, item in ITEMS.items())
            self.page("Outdoor shop", f"<ul>{links}</ul>")

    def do_POST(self):
        order = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        orders = Path(sys.argv[1], "orders.jsonl")
        with orders.open("a") as file:
            print(json.dumps(order), file=file)
        self.page("Thank you", f"<p>Your order number is A-{5000 + len(orders.read_text().splitlines())}.</p>")

    def page(self, title, body):
        data = f'<!doctype html><link rel="icon" href="data:,"><title>{title}</title><h1>{title}</h1>{body}'.encode()
        self.send_response(200)
        self.send_header("content-type", "text/html; charset=utf-8")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", PORT), Shop).serve_forever()
