class Mcpsel < Formula
  desc "@DESCRIPTION@"
  homepage "@HOMEPAGE@"
  version "@VERSION@"
  license "@LICENSE@"

@DOWNLOADS@

  def install
    bin.install "mcpsel"
    man1.install Dir["man/*.1"]
    bash_completion.install "completions/mcpsel.bash" => "mcpsel"
    zsh_completion.install "completions/_mcpsel"
    fish_completion.install "completions/mcpsel.fish"
    doc.install "README.md", Dir["docs/*"]
  end

  def caveats
    "Run `mcpsel init --help`, which shows the line for your shell's rc file."
  end

  test do
    (testpath/"servers.json").write <<~JSON
      {"mcpServers": {"wanted": {"command": "cat"}, "other": {"command": "cat"}},
       "agents": {"show": {"command": "cat", "args": ["{config}"]}}}
    JSON
    config = JSON.parse(shell_output("#{bin}/mcpsel --config servers.json run show +wanted"))
    assert_equal ["wanted"], config["mcpServers"].keys
  end
end
