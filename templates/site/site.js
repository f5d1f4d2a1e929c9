// Comforts only: every page but search reads and works without a script.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  document.getElementById("query").select();
});

for (const button of navigator.clipboard ? document.querySelectorAll(".copy") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// In the link graph, bring out the neighbours of the page under the pointer or the focus.
const graph = document.querySelector(".graph svg");
for (const type of graph ? ["pointerover", "pointerleave", "focusin", "focusout"] : []) {
  graph.parentElement.addEventListener(type, (event) => {
    const node = type === "focusout" ? undefined : event.target.closest("a")?.dataset.node;
    const near = new Set([node]);
    for (const line of graph.querySelectorAll("line")) {
      const ends = line.dataset.ends.split(" ");
      if (line.classList.toggle("near", ends.includes(node))) ends.forEach((end) => near.add(end));
    }
    for (const link of graph.querySelectorAll("a")) link.classList.toggle("near", near.has(link.dataset.node));
    graph.classList.toggle("pointed", node !== undefined);
  });
}
