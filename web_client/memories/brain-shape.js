// Half a brain, made of folded ellipsoids. x runs from back to front, y upwards, and z out from the midline.

import { SphereGeometry, Vector3 } from "../vendor/three/three.module.js";

const GOLDEN = Math.PI * (3 - Math.sqrt(5));
const WAVES = 40;
// Waves of one length, running in all directions, add up to a maze. The grooves lie where it crosses zero.
const DIRECTIONS = Array.from({ length: WAVES }, (_, index) =>
  new Vector3().setFromSphericalCoords(21, Math.acos(1 - (index + 0.5) / WAVES), index * GOLDEN),
);

function folds(point) {
  const sum = DIRECTIONS.reduce((total, wave, index) => total + Math.sin(wave.dot(point) + 7.3 * index ** 3), 0);
  return sum ** 2 / (sum ** 2 + 4);
}

function cortexRegion({ x, y }) {
  if (x > 0.02 && x < 0.58 && y < 0.14) return "Language";
  if (x + 0.3 * y > 0.36) return "Planning";
  if (x + 0.3 * y > -0.08) return "Body";
  return x - 0.45 * y > -0.74 ? "Places" : "Senses";
}

const LOBES = [
  {
    detail: 130,
    place: ({ x, y, z }) => [
      x * (1.06 - 0.14 * x * x),
      0.08 + y * (0.5 + 0.12 * y) * (1 + 0.12 * x * x) + 0.06 * x - 0.04 * x * x - 0.06 * y * y,
      0.16 + z * (0.34 + 0.2 * z) * (1 - 0.12 * x),
    ],
    ridges: folds,
    region: cortexRegion,
  },
  {
    detail: 64,
    place: ({ x, y, z }) => [-0.1 + 0.58 * x, -0.2 + 0.25 * y - 0.12 * x, 0.44 + 0.26 * z],
    ridges: folds,
    region: ({ x }) => (x > 0.16 ? "Emotion" : x > -0.58 ? "People" : "Senses"),
  },
  {
    detail: 60,
    place: ({ x, y, z }) => [-0.52 + 0.32 * x, -0.42 + 0.2 * y - 0.03 * x, 0.2 + 0.3 * z],
    ridges: ({ x, y }) => 0.8 + 0.15 * Math.sin(95 * (y + 0.2 * x)),
    region: () => "Learning",
  },
  {
    detail: 24,
    place: ({ x, y, z }) => [-0.2 + 0.13 * x + 0.1 * y, -0.42 + y * (0.46 - 0.12 * y * y), 0.02 + 0.11 * z],
    ridges: () => 0.8,
    region: () => null,
  },
];

/** For each lobe: its geometry, and each vertex's region and height, from 0 in a groove to 1 on a ridge. */
export const lobes = LOBES.map(({ detail, place, ridges, region }) => {
  const geometry = new SphereGeometry(1, Math.round(1.3 * detail), detail);
  const { position } = geometry.attributes;
  const [regions, heights, outwards, point] = [[], [], new Vector3(), new Vector3()];
  for (let at = 0; at < position.count; at++) {
    point.set(...place(outwards.fromBufferAttribute(position, at)));
    // Borders wander, as they would along the folds.
    regions.push(region({ x: point.x + 0.035 * Math.sin(13 * point.y), y: point.y + 0.03 * Math.sin(11 * point.x) }));
    heights.push(ridges(point));
    position.setXYZ(at, ...point.addScaledVector(outwards, 0.034 * (heights[at] - 0.8)));
  }
  geometry.computeVertexNormals();
  return { geometry, regions, heights };
});
