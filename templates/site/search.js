// Search as you type over PAGES, from search-data.js. Users' words only ever become text nodes.
"use strict";

const MOST_RESULTS = 50;
const SNIPPET = { before: 60, length: 220 };

// Lower case without accents, and as long as the text itself, so that offsets carry over.
const fold = (text) =>
  text.replace(/[\u00c0-\u024f\u0370-\u04ff\u1e00-\u1fff]/g, (letter) => letter.normalize("NFD")[0]).toLowerCase();

const pages = PAGES.map(([href, path, title, text]) => ({
  href, path, title, text, name: fold(`${title} ${path}`), body: fold(text),
}));

function score(page, words, phrase) {
  let total = words.length > 1 && page.body.includes(phrase) ? 3 : 0;
  for (const word of words) {
    const named = page.name.includes(word);
    const times = page.body.split(word, 6).length - 1;
    if (!named && !times) return 0;
    total += (named ? 4 : 0) + Math.sqrt(times);
  }
  return total + (fold(page.title) === phrase ? 10 : 0) + (page.path.startsWith("wiki/") ? 0 : 1.5);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function marked(text, words) {
  const pattern = new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  const pieces = [];
  let done = 0;
  for (const match of fold(text).matchAll(pattern)) {
    const end = match.index + match[0].length;
    pieces.push(text.slice(done, match.index), element("mark", {}, text.slice(match.index, end)));
    done = end;
  }
  return [...pieces, text.slice(done)];
}

function result(page, words, phrase) {
  const found = [phrase, ...words].map((word) => page.body.indexOf(word)).find((at) => at >= 0) ?? 0;
  const start = found > SNIPPET.before ? page.text.indexOf(" ", found - SNIPPET.before) + 1 : 0;
  const from = start > found ? found : Math.max(start, found - SNIPPET.before);
  const end = from + SNIPPET.length;
  const snippet = (from ? "…" : "") + page.text.slice(from, end) + (end < page.text.length ? "…" : "");
  const title = element("a", { href: page.href }, ...marked(page.title, words));
  const path = element("span", { className: "ref" }, page.path);
  return element("li", {}, title, " ", path, element("p", { dir: "auto" }, ...marked(snippet, words)));
}

function search(query) {
  const words = fold(query.normalize("NFC")).split(/\s+/).filter(Boolean);
  const phrase = words.join(" ");
  const scored = words.length ? pages.map((page) => [score(page, words, phrase), page]) : [];
  const hits = scored.filter(([value]) => value).sort((a, b) => b[0] - a[0]);
  const shown = hits.slice(0, MOST_RESULTS).map(([, page]) => result(page, words, phrase));
  document.getElementById("results").replaceChildren(...shown);
  const number = hits.length === 1 ? "1 page holds" : `${hits.length.toLocaleString("en")} pages hold`;
  document.getElementById("found").textContent = !words.length
    ? "Type some words in the box above."
    : `${hits.length ? number : "No page holds"} “${query.trim()}”.` +
      (hits.length > shown.length ? ` These are the best ${shown.length}.` : "");
}

const input = document.getElementById("query");
input.value = new URLSearchParams(location.search).get("q") ?? "";
input.addEventListener("input", () => search(input.value));
input.addEventListener("change", () => history.replaceState(null, "", `?${new URLSearchParams({ q: input.value })}`));
input.focus();
search(input.value);
