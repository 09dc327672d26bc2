// Unpacks the page's data and its plotting library.

const byId = (id) => document.getElementById(id);

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const unpackData = async (packed) => (packed ? JSON.parse(await unpack(packed)) : {});

// Loads Plotly, and gives the scene. A map much wider than deep gets the whole width of the page.
async function openPage() {
  const WIDE_ASPECT = 3;
  const script = document.createElement("script");
  script.nonce = document.querySelector("script").nonce;
  script.textContent = await unpack(byId("plotly").dataset.packed);
  document.head.append(script);
  const scene = await unpackData(byId("scene").dataset.packed);
  const [left, bottom, right, top] = scene.backdrop.box;
  document.querySelector("main").classList.toggle("wide", right - left > WIDE_ASPECT * (top - bottom));
  return scene;
}
