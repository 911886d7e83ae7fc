// Changes only what differs, so that a button under a finger, or with the keyboard's focus, stays the same button.

export function redraw(element, html) {
  const fresh = document.createElement("template");
  const focused = document.activeElement;
  fresh.innerHTML = html.trim();
  matchChildren(element, fresh.content);
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true }); // moving an element blurs it
}

// Children are told apart by data-key, or else by their place among those of their kind.
function keyed(parent) {
  const counts = {};
  const key = (child) => child.dataset?.key ?? `${child.nodeName} ${(counts[child.nodeName] = (counts[child.nodeName] ?? 0) + 1)}`;
  return new Map([...parent.childNodes].map((child) => [key(child), child]));
}

function matchChildren(old, fresh) {
  const [had, wanted] = [keyed(old), keyed(fresh)];
  for (const [key, child] of had) if (!wanted.has(key)) child.remove();
  [...wanted].forEach(([key, child], place) => {
    const kept = had.get(key);
    if (kept) match(kept, child);
    if (old.childNodes[place] !== (kept ?? child)) old.insertBefore(kept ?? child, old.childNodes[place] ?? null);
  });
}

function match(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  matchChildren(old, fresh);
}
