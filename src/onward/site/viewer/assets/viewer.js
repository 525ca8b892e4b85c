"use strict";
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  async function copy(button) {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  // A turn can be many screens long, so go to the paragraph that holds most of the words.
  function showTarget(target) {
    const paragraphs = new Map();
    for (const mark of all("mark", target)) {
      const paragraph = mark.closest("p, li, tr, pre") ?? target;
      if (!paragraphs.has(paragraph)) paragraphs.set(paragraph, { words: new Set() });
      const found = paragraphs.get(paragraph);
      const word = mark.textContent.toLowerCase();
      if (!found.words.has(word)) found.mark = mark;
      found.words.add(word);
    }
    const [best] = [...paragraphs.values()].sort((one, other) => other.words.size - one.words.size);
    (best?.mark ?? target).scrollIntoView({ block: best ? "center" : "start" });
  }

  // A long session's page comes without its digest.
  async function fetchDigest(link) {
    const response = await fetch(link.href);
    const whole = new DOMParser().parseFromString(await response.text(), "text/html");
    link.closest("#digest").replaceWith(...all("#digest", whole));
  }

  function filter(typed) {
    const words = typed.toLowerCase().split(/\s+/);
    for (const section of all("main section")) {
      const heading = section.querySelector("h2").textContent;
      const rows = all(".card > li", section);
      for (const row of rows) {
        const text = `${heading} ${row.textContent}`.toLowerCase();
        row.hidden = !words.every((word) => text.includes(word));
      }
      section.hidden = rows.every((row) => row.hidden);
    }
    document.getElementById("no-match").hidden = all("main section").some((section) => !section.hidden);
  }

  document.addEventListener("click", ({ target }) => target.matches(".command button") && copy(target));
  document.addEventListener("input", ({ target }) => target.matches(".filter") && filter(target.value));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    document.querySelector("[name=q]").select();
  });
  addEventListener("load", () => {
    all("[data-target]").forEach(showTarget);
    all("[data-awaited]").forEach(fetchDigest);
  });
})();
