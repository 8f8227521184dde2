const STORAGE_KEY = "saltgate.theme";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function currentTheme() {
  return document.documentElement.dataset.theme || systemTheme();
}

export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "";
}

/** A switch back to the system's theme follows the system again. */
export function switchTheme() {
  const theme = currentTheme() === "dark" ? "light" : "dark";
  if (theme === systemTheme()) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, theme);
  restoreTheme();
}
