// Run in a report by browser.py.
const faults = [];
const width = document.documentElement.clientWidth;
if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");

// Each line of each piece of text, less the leading that neighbouring lines may share.
const boxes = [];
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
for (let node; (node = texts.nextNode()); ) {
  const words = node.data.trim().slice(0, 40);
  if (!words || node.parentElement.closest("style, title, pre")) continue;
  const range = document.createRange();
  range.selectNodeContents(node);
  for (const box of range.getClientRects()) {
    if (box.width === 0) continue;
    if (box.left < 0 || box.right > width) faults.push(`clipped: ${words}`);
    if (box.height < 11) faults.push(`too small: ${words}`);
    boxes.push({ node, words, left: box.left, right: box.right, top: box.top + 2, bottom: box.bottom - 2 });
  }
}
boxes.sort((a, b) => a.top - b.top);
boxes.forEach((a, i) => {
  for (let j = i + 1; j < boxes.length && boxes[j].top < a.bottom; j++) {
    const b = boxes[j];
    if (a.node !== b.node && a.left < b.right - 0.5 && b.left < a.right - 0.5)
      faults.push(`overlapping: ${a.words} | ${b.words}`);
  }
});

const colours = [];
for (const figure of document.querySelectorAll("figure")) {
  const section = figure.closest("section").dataset.section;
  const drawn = [...figure.querySelectorAll("path, polyline")].filter((shape) => {
    const box = shape.getBoundingClientRect();
    return /\bc\d\b/.test(shape.getAttribute("class")) && !shape.closest(".legend") && box.width + box.height > 2 && box.width > 0.3;
  });
  if (drawn.length === 0 && figure.matches(".chart")) faults.push(`an empty chart in ${section}`);
  colours.push([...new Set(drawn.map((shape) => getComputedStyle(shape).color))]);
  const titles = [...figure.querySelectorAll(".axis-title")].map((title) => title.textContent);
  const axes = !figure.matches(".chart") ? 0 : figure.querySelector(".plot") ? 2 : 1;
  if (titles.filter((title) => /\S \(\S.*\)$/.test(title)).length !== axes)
    faults.push(`an axis with no unit in ${section}`);
}
const slip = document.body.innerText.match(/\b(nan|inf|null|undefined)\b/i);
if (slip) faults.push(`the page says ${slip[0]}`);

const body = getComputedStyle(document.body);
return { faults, colours, background: body.backgroundColor, ink: body.color };
