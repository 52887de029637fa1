// Drive COUNT METRIC LOW: does as drive.c does, in slices.
using System;
using Pcgrl;

static class Drive
{
    static void Require(bool holds)
    {
        if (!holds) throw new Exception("it does not hold");
    }

    static void Main(string[] given)
    {
        var targets = new[] { new GameLevels.Target(given[1], double.Parse(given[2])) };
        GameLevels.Level level = null;
        for (ulong seed = 0; seed < ulong.Parse(given[0]); seed++)
        {
            var job = new GameLevels.Job(seed, targets);
            while ((level = job.Work(1)) == null) { }
            Console.WriteLine(string.Join("\n", level.Rows) + "\n" + level.Solution);
            Require(GameLevels.Generate(seed, targets).Solution == level.Solution);
            Require(GameLevels.Check(level.Rows).Metrics[given[1]] == level.Metrics[given[1]]);
        }
        GameLevels.Play one = new GameLevels.Play(level.Rows), other = new GameLevels.Play(level.Rows);
        foreach (char letter in level.Solution)
        {
            one.Move(letter);
            other.Move(other.Hint().Value);
        }
        Require(one.Outcome == GameLevels.Outcome.Won && other.Outcome == one.Outcome && one.Hint() == null);
        one.Undo();
        Require(one.Outcome == GameLevels.Outcome.Playing);
        try
        {
            GameLevels.Check(new[] { "\u00e9", null });
            Require(false);
        }
        catch (GameLevels.GeneratorException error)
        {
            Require(error.Message.Contains("no tile"));
        }
    }
}
