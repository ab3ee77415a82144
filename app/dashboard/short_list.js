// A list that shows its first items, and more at the press of a button.

import { html, setChildren, setText } from "./dom.js";
import { count } from "./format.js";

const itemsForAPress = 100;

export class ShortList {
  #list;
  #button;
  #atFirst;
  #limit;
  #redraw;

  constructor(list, button, atFirst) {
    this.#list = list;
    this.#button = button;
    this.#atFirst = atFirst;
    button.addEventListener("click", () => {
      this.#limit = button.ariaExpanded === "true" ? atFirst : this.#limit + itemsForAPress;
      this.#redraw();
    });
  }

  reset() {
    this.#limit = this.#atFirst;
    this.show([], null, "…");
  }

  show(items, itemOf, ifNone) {
    this.#redraw = () => this.show(items, itemOf, ifNone);
    const shown = items.slice(0, this.#limit).map((item) => itemOf(item));
    setChildren(this.#list, shown.length > 0 ? shown : [html("li", { class: "none faint" }, ifNone)]);
    const rest = items.length - shown.length;
    this.#button.hidden = items.length <= this.#atFirst;
    this.#button.ariaExpanded = String(rest === 0);
    setText(this.#button, rest === 0 ? "Show fewer" : `Show more (${count(rest)})`);
  }
}
