// An item's picture, and the viewer that shows it on the whole screen.

import { base, patiently, pause, REPLACED, warn } from "./request.js";

const viewer = document.getElementById("viewer");
const large = viewer.querySelector("img");

// Keeps the place that was tapped, given as shares of the screen, where it is.
function zoom(x = 0.5, y = 0.5) {
  large.classList.toggle("zoomed");
  const frame = large.parentElement;
  frame.scrollTo(x * (frame.scrollWidth - frame.clientWidth), y * (frame.scrollHeight - frame.clientHeight));
}
large.addEventListener("click", (event) => zoom(event.clientX / innerWidth, event.clientY / innerHeight));
document.getElementById("zoom").addEventListener("click", () => zoom());

export function enlarge(image) {
  Object.assign(large, { src: image.src, className: "" });
  viewer.showModal();
}

// Tries until it has the picture, since an item must not be answered unseen.
export async function loadPicture(ticket) {
  for (;;) {
    const image = Object.assign(new Image(), { alt: "The item", src: `${base}/image/${ticket}` });
    try {
      await patiently(image.decode());
      warn(null);
      if (Math.max(image.naturalWidth, image.naturalHeight) <= 100) image.className = "tiny";
      else image.addEventListener("click", () => enlarge(image));
      return image;
    } catch {
      const page = await fetch(base).catch(() => null);
      warn(page?.status === 404 ? REPLACED : "Cannot load the image. Trying again.");
      await pause(1000);
    }
  }
}
