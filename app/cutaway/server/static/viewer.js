// The before-and-after view: its divider, zoom and panning.

const [viewer, picture, before, after, divider, split, zoom] =
  ["viewer", "picture", "before", "after", "divider", "split", "zoom"].map((id) => document.getElementById(id));

/** Show a result. Without an `original` that lines up with it, there is nothing to compare. */
export async function show(result, original) {
  after.src = result;
  if (original) before.src = original;
  const [shown, comparable] = await Promise.all(
    [after, before].map((image) => image.decode().then(() => true, () => false)),
  );
  if (!shown) return;
  before.hidden = divider.hidden = split.disabled = !(original && comparable);
  picture.style.setProperty("--ratio", after.naturalWidth / after.naturalHeight);
  viewer.hidden = false;
}

export function hide() {
  viewer.hidden = true;
}

function moveDivider() {
  picture.style.setProperty("--split", `${split.value}%`);
}

function onDrag(element, move) {
  element.addEventListener("pointerdown", (event) => {
    event.stopPropagation();
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) move(event);
  });
}

split.addEventListener("input", moveDivider);
moveDivider();
onDrag(divider, (event) => {
  const box = picture.getBoundingClientRect();
  split.value = (100 * (event.clientX - box.left)) / box.width;
  moveDivider();
});
onDrag(picture, (event) => {
  if (event.pointerType === "mouse") viewer.scrollBy(-event.movementX, -event.movementY);
});
zoom.addEventListener("input", () => {
  const across = (viewer.scrollLeft + viewer.clientWidth / 2) / viewer.scrollWidth;
  const down = (viewer.scrollTop + viewer.clientHeight / 2) / viewer.scrollHeight;
  picture.style.setProperty("--zoom", 2 ** zoom.value);
  viewer.scrollTo(across * viewer.scrollWidth - viewer.clientWidth / 2, down * viewer.scrollHeight - viewer.clientHeight / 2);
});
