"use strict";
(() => {
  const page = document.documentElement;
  const PER_PAGE = 20;

  // Storage is refused in some private windows and for some local files.
  function storedTheme(theme) {
    try {
      return theme ? localStorage.setItem("onward-theme", theme) : localStorage.getItem("onward-theme");
    } catch {
      return null;
    }
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    page.dataset.theme = (page.dataset.theme || system) === "dark" ? "light" : "dark";
    storedTheme(page.dataset.theme);
  }

  const fold = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize();

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  let index;
  function loadIndex() {
    index ??= new Promise((resolve, reject) => {
      const script = element("script");
      // A new address each time, or the browser would keep an index from before the last render.
      script.src = `${page.dataset.root}assets/onward-search.js?${Date.now()}`;
      script.onload = () => resolve(window.onwardPages.map(searchable));
      script.onerror = reject;
      document.head.append(script);
    });
    return index;
  }

  function searchable(entry) {
    const sections = entry.sections.map(([anchor, heading, text]) => ({
      anchor, heading, text, foldedHeading: fold(heading), foldedText: fold(text),
    }));
    return { ...entry, name: fold(`${entry.title} ${entry.source}`), sections };
  }

  // Each word, or phrase in quotes, as a pattern. The index holds source, so markup may lie within a phrase.
  function patternsIn(query) {
    const terms = [...fold(query).matchAll(/["“]([^"“”]*)["”]?|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim());
    const literal = (term) => term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    return terms.filter(Boolean).map((term) => new RegExp(literal(term).replace(/\s+/g, "[\\s*_`>[\\]]+")));
  }

  // A page matches if it holds every word. Its best section is the one that holds most of them.
  function match(entry, words) {
    const weight = (section, word) => 3 * word.test(section.foldedHeading) + word.test(section.foldedText);
    if (!words.every((word) => word.test(entry.name) || entry.sections.some((part) => weight(part, word)))) {
      return [];
    }
    let best = { entry, score: 0, section: entry.sections[0] };
    for (const section of entry.sections) {
      const score = words.reduce((sum, word) => sum + weight(section, word), 0);
      if (score > best.score) best = { entry, score, section };
    }
    best.score += 5 * words.filter((word) => word.test(entry.name)).length;
    return [best];
  }

  function snippet(section, words) {
    const found = words.map((word) => section.foldedText.search(word)).filter((at) => at >= 0);
    const first = found.length ? Math.min(...found) : 0;
    const reach = Math.max(first - 50, 0);
    const from = reach && reach + section.text.slice(reach, first).indexOf(" ") + 1;
    const text = (from ? "…" : "") + section.text.slice(from, from + 160);
    const pattern = words.map((word) => word.source).join("|");
    return text.split(new RegExp(`(${pattern})`, "i")).map((part, n) => (n % 2 ? element("mark", part) : part));
  }

  function result({ entry, section }, words) {
    const inside = section?.anchor && section.heading !== entry.title;
    const link = element(
      "a",
      element("strong", inside ? `${entry.title} › ${section.heading}` : entry.title),
      element("span", ...(section ? snippet(section, words) : [])),
      element("code", `${entry.room} · ${entry.source}`),
    );
    link.href = page.dataset.root + entry.path + (inside ? `#${section.anchor}` : "");
    return element("li", link);
  }

  function setUpSearch() {
    const dialog = document.querySelector("dialog.search");
    const [input, status, list, more] = dialog.children;

    async function search(most = PER_PAGE) {
      const entries = await loadIndex().catch(() => null);
      const words = patternsIn(input.value);
      const hits = entries && words.length ? entries.flatMap((entry) => match(entry, words)) : [];
      hits.sort((one, other) => other.score - one.score);
      list.replaceChildren(...hits.slice(0, most).map((hit) => result(hit, words)));
      more.hidden = hits.length <= most;
      const summary = `${hits.length || "No"} ${hits.length === 1 ? "page matches" : "pages match"}${more.hidden ? "" : `, ${most} shown`}`;
      status.textContent = !entries ? "The search index could not be loaded" : words.length ? summary : "";
    }

    function open() {
      index = null;
      dialog.showModal();
      input.select();
      search();
    }

    function onDialogKey(event) {
      const stops = [input, ...dialog.querySelectorAll("a, button:not([hidden])")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing) return;
      if (step) stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
      else if (event.key === "Enter" && event.target === input) stops[1]?.click();
      else if (event.key === "Escape") dialog.close();
      else return;
      event.preventDefault();
    }

    input.addEventListener("input", () => search());
    more.addEventListener("click", () => search(list.children.length + PER_PAGE));
    dialog.addEventListener("keydown", onDialogKey);
    dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest("a")) && dialog.close());
    document.querySelector(".open-search").addEventListener("click", open);
    document.addEventListener("keydown", (event) => {
      const wanted = event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/";
      if (wanted && !dialog.open && !event.target.matches("input")) {
        event.preventDefault();
        open();
      }
    });
  }

  const theme = storedTheme();
  if (theme) page.dataset.theme = theme;
  page.classList.add("scripted");
  document.addEventListener("DOMContentLoaded", () => {
    document.querySelector(".switch-theme").addEventListener("click", switchTheme);
    if (document.querySelector("dialog.search")) setUpSearch();
  });
})();
