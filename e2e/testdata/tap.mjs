// Loaded into the gateway. It logs each spool file whose text holds %%tapped, and never lets the first of those writes return.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { rename } = fs.promises;
const log = `${process.env.HOME}/tapped`;

fs.promises.rename = async (from, to) => {
  const content = String(to).includes("/spool/") ? fs.readFileSync(from, "utf8") : "";
  await rename(from, to);
  if (!content.includes("%%tapped")) return;
  const first = !fs.existsSync(log);
  fs.appendFileSync(log, `${content}\n`);
  if (first) await new Promise(() => {});
};
syncBuiltinESMExports();
