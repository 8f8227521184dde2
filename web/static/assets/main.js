import { App } from "./app.js";
import { restoreTheme } from "./lib/theme.js";

restoreTheme();
new App(document.body.appendChild(document.createElement("div"))).start();
