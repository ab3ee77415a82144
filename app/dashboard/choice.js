// Which service or environment is chosen. The URL's fragment names it, so that it can be linked to.

// A narrow screen shows either the list or the choice. style.css has the same width.
export const narrowScreen = matchMedia("(max-width: 1000px)");

export const linkTo = (key) => `#${encodeURIComponent(key).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;

export function keyOf({ hash }) {
  try {
    return decodeURIComponent(hash.slice(1));
  } catch {
    return hash.slice(1);
  }
}

export const chosenKey = () => keyOf(location);

// The browser must not follow the link itself: it would go to the element whose id is that name.
export function choose(key) {
  const url = key === "" ? location.pathname + location.search : linkTo(key);
  if (narrowScreen.matches && key !== chosenKey()) {
    history.pushState(null, "", url);
  } else {
    history.replaceState(null, "", url);
  }
  document.dispatchEvent(new Event("choice"));
}

// With one of these keys, a click opens the link elsewhere.
export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);
