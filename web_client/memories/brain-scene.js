// The brain in 3D. It is drawn only when something changes, since the models may share this machine.

import * as three from "../vendor/three/three.module.js";
import { lobes } from "./brain-shape.js";
import { REGIONS } from "./regions.js";

const FADE_MS = 350;
const RESTING = 0.5; // how much of its colour a region shows when it is not lit
const DRAG_PX = 5;
const TISSUE = new three.Color("#f1ece6");
const ARROWS = { ArrowLeft: [-30, 0], ArrowRight: [30, 0], ArrowUp: [0, -30], ArrowDown: [0, 30] };

/** Throws if there is no WebGL. Returns `light(regions)`. */
export function brainScene(canvas, onPick) {
  const renderer = new three.WebGLRenderer({ canvas, alpha: true, antialias: true, powerPreference: "low-power" });
  const camera = new three.PerspectiveCamera(24, 1, 1, 12);
  const brain = new three.Group();
  const sun = new three.DirectionalLight("#fff", 1.35);
  const scene = new three.Scene().add(brain, sun, new three.HemisphereLight("#fff", "#d2ccd4", 2.3));
  const material = new three.MeshLambertMaterial({ vertexColors: true });
  for (const { geometry, regions } of lobes) {
    geometry.setAttribute("color", geometry.attributes.position.clone());
    for (const side of [1, -1]) {
      const mesh = Object.assign(new three.Mesh(geometry, material), { userData: { regions } });
      mesh.scale.z = side;
      brain.add(mesh);
    }
  }
  sun.position.set(-1, 2, 3);
  brain.rotation.set(0.14, -0.24, 0);

  let glow = REGIONS.map(() => RESTING);
  let fade = null;
  let frame = null;

  function paint() {
    const progress = matchMedia("(prefers-reduced-motion)").matches ? 1 : (performance.now() - fade.began) / FADE_MS;
    glow = fade.from.map((from, at) => three.MathUtils.lerp(from, fade.to[at], Math.min(1, progress)));
    if (progress >= 1) fade = null;
    const colours = new Map(
      REGIONS.map(({ name, colour }, at) => [name, TISSUE.clone().lerp(new three.Color(colour), glow[at])]),
    );
    for (const { geometry, regions, heights } of lobes) {
      const { color } = geometry.attributes;
      regions.forEach((name, at) => {
        const [{ r, g, b }, shade] = [colours.get(name) ?? TISSUE, 0.55 + 0.45 * heights[at]];
        color.setXYZ(at, r * shade, g * shade, b * shade);
      });
      color.needsUpdate = true;
    }
  }

  function draw() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      if (!canvas.clientWidth) return;
      if (fade) paint();
      renderer.render(scene, camera);
      if (fade) draw();
    });
  }

  function turn(dx, dy) {
    brain.rotation.y += dx / 120;
    brain.rotation.x = three.MathUtils.clamp(brain.rotation.x + dy / 120, -1, 1.2);
    draw();
  }

  function regionAt({ offsetX, offsetY }) {
    const ray = new three.Raycaster();
    const point = new three.Vector2((2 * offsetX) / canvas.clientWidth - 1, 1 - (2 * offsetY) / canvas.clientHeight);
    ray.setFromCamera(point, camera);
    const [hit] = ray.intersectObject(brain);
    return REGIONS.find(({ name }) => name === hit?.object.userData.regions[hit.face.a]);
  }

  let drag = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, moved: 0 };
  };
  canvas.onpointermove = ({ clientX: x, clientY: y, pointerId }) => {
    if (!canvas.hasPointerCapture(pointerId)) return;
    turn(x - drag.x, y - drag.y);
    drag = { x, y, moved: drag.moved + Math.hypot(x - drag.x, y - drag.y) };
  };
  canvas.onclick = (event) => {
    const region = drag?.moved < DRAG_PX && regionAt(event);
    if (region) onPick(region);
  };
  canvas.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    turn(...ARROWS[event.key]);
  };
  canvas.addEventListener("webglcontextrestored", draw);
  new ResizeObserver(() => {
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return;
    renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    camera.aspect = width / height;
    camera.position.set(0, -0.03, Math.max(4, 5.3 / camera.aspect));
    camera.updateProjectionMatrix();
    draw();
  }).observe(canvas);

  return (lit) => {
    const to = REGIONS.map((region) => (lit.includes(region) ? 1 : lit.length ? 0 : RESTING));
    fade = { from: glow, to, began: performance.now() };
    draw();
  };
}
