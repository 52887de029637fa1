// Makes levels that are proven playable, checks levels, and plays them. Written by pcgrl.
// It needs the native library game_levels, and may be called from any thread.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Pcgrl
{
    public static class GameLevels
    {
        public enum Verdict { Playable, Unplayable, Unknown }
        public enum Outcome { Playing, Won, Lost }

        /// <summary>A metric's range. An end that is left out is open.</summary>
        public struct Target
        {
            public readonly string Metric;
            public readonly double Low, High;

            public Target(string metric, double low = double.NegativeInfinity, double high = double.PositiveInfinity)
            {
                Metric = metric;
                Low = low;
                High = high;
            }
        }

        /// <summary>A level that was made or checked. Unless it is playable, its solution is empty.</summary>
        public sealed class Level
        {
            public string[] Rows;
            public Verdict Verdict;
            public string Solution;
            public Dictionary<string, double> Metrics = new Dictionary<string, double>();
            /// <summary>For each room: its index, its x and y, and how it is turned.</summary>
            public List<int[]> Rooms = new List<int[]>();
        }

        /// <summary>All that is thrown. The codes are those of the C header.</summary>
        public sealed class GeneratorException : Exception
        {
            public readonly int Code;

            internal GeneratorException(int code) : base(TextAt(game_error(code))) { Code = code; }
        }

        /// <summary>JSON with the game's name, the levels' size, and its tiles, moves and metrics.</summary>
        public static string About { get { return TextAt(game_about()); } }

        /// <summary>Returns the level of a seed.</summary>
        public static Level Generate(ulong seed, params Target[] targets)
        {
            lock (gate) return new Job(seed, targets).Work(int.MaxValue);
        }

        /// <summary>Judges a level of any size. A search stops at about `cap` states, if that is not 0.</summary>
        public static Level Check(string[] rows, int cap = 0)
        {
            lock (gate)
            {
                var verdict = (Verdict)Checked(game_check(BytesOf(rows), cap));
                return Measured(rows, verdict, game_checked_solution(), game_checked_metric);
            }
        }

        /// <summary>A level that is made in slices. A new job ends the one before.</summary>
        public sealed class Job
        {
            public Job(ulong seed, Target[] targets = null, int mostSteps = 0)
            {
                lock (gate)
                {
                    game_clear_targets();
                    foreach (var each in targets ?? new Target[0])
                        Checked(game_set_target(BytesOf(each.Metric), each.Low, each.High));
                    job = this;
                    Checked(game_start(seed, mostSteps));
                }
            }

            /// <summary>Takes so many steps, of about a millisecond, or with physics several. Returns null until it is done.</summary>
            public Level Work(int steps)
            {
                lock (gate)
                {
                    if (Checked(job == this ? game_work(steps) : NotStarted) == 0) return null;
                    var rows = TextAt(game_rows()).TrimEnd('\n').Split('\n');
                    var level = Measured(rows, Verdict.Playable, game_solution(), game_metric);
                    for (int i = 0; game_room(i, 0) >= 0; i++)
                        level.Rooms.Add(new[] { game_room(i, 0), game_room(i, 1), game_room(i, 2), game_room(i, 3) });
                    return level;
                }
            }
        }

        /// <summary>A play of any level, by the game's own rules. Moves are letters, as in a solution.</summary>
        public sealed class Play
        {
            readonly byte[] rows;
            readonly List<int> moves = new List<int>();

            public Outcome Outcome { get; private set; }
            public int X { get; private set; }
            public int Y { get; private set; }
            /// <summary>It is -1 in a game without health.</summary>
            public int Health { get; private set; }

            public Play(string[] rows)
            {
                this.rows = BytesOf(rows);
                lock (gate) Enter();
            }

            public Outcome Move(char letter)
            {
                lock (gate)
                {
                    int move = 0;
                    while (game_move_letter(move) != IntPtr.Zero && TextAt(game_move_letter(move))[0] != letter) move++;
                    Enter();
                    play = null; // until the move has been made
                    Note(Checked(game_move(move)));
                    if (game_has_changed() != 0) moves.Add(move);
                    return Outcome;
                }
            }

            /// <summary>Takes back the last move that changed anything.</summary>
            public void Undo()
            {
                lock (gate)
                {
                    if (moves.Count > 0) moves.RemoveAt(moves.Count - 1);
                    play = null;
                    Enter();
                }
            }

            /// <summary>Returns the next move of a shortest win, or null if there is none.</summary>
            public char? Hint(int cap = 0)
            {
                lock (gate)
                {
                    Enter();
                    int move = game_hint(cap);
                    if (move == NoWin || move == HasEnded) return null;
                    return TextAt(game_move_letter(Checked(move)))[0];
                }
            }

            /// <summary>Returns what is on a cell now, from layer 0 to 7, as an index of "looks" in About; or -1.</summary>
            public int Shown(int x, int y, int layer)
            {
                lock (gate)
                {
                    Enter();
                    return game_shown(x, y, layer);
                }
            }

            // The library holds one play, so another takes its turn by making its moves again.
            void Enter()
            {
                if (play == this) return;
                play = null;
                int outcome = Checked(game_play(rows));
                foreach (int move in moves) outcome = Checked(game_move(move));
                Note(outcome);
            }

            void Note(int outcome)
            {
                play = this;
                Outcome = (Outcome)outcome;
                X = game_player_x();
                Y = game_player_y();
                Health = game_player_health();
            }
        }

        const string Library = "game_levels";
        const int NoWin = -1, BadTile = -11, NotStarted = -16, HasEnded = -18;
        static readonly object gate = new object();
        static Job job;
        static Play play;

        static int Checked(int code)
        {
            if (code < 0) throw new GeneratorException(code);
            return code;
        }

        static Level Measured(string[] rows, Verdict verdict, IntPtr solution, Func<byte[], double> metric)
        {
            var level = new Level { Rows = rows, Verdict = verdict, Solution = TextAt(solution) };
            for (int i = 0; game_metric_name(i) != IntPtr.Zero; i++)
                level.Metrics[TextAt(game_metric_name(i))] = metric(BytesOf(TextAt(game_metric_name(i))));
            return level;
        }

        static byte[] BytesOf(params string[] lines)
        {
            string text = string.Join("\n", lines ?? new string[0]);
            if (text.IndexOf('\0') >= 0) throw new GeneratorException(BadTile);
            return Encoding.UTF8.GetBytes(text + "\0");
        }

        // Unity's .NET Framework profile has no Marshal.PtrToStringUTF8.
        static string TextAt(IntPtr at)
        {
            var bytes = new List<byte>();
            while (Marshal.ReadByte(at, bytes.Count) != 0) bytes.Add(Marshal.ReadByte(at, bytes.Count));
            return Encoding.UTF8.GetString(bytes.ToArray());
        }

        [DllImport(Library)] static extern IntPtr game_error(int code);
        [DllImport(Library)] static extern IntPtr game_about();
        [DllImport(Library)] static extern IntPtr game_metric_name(int index);
        [DllImport(Library)] static extern IntPtr game_move_letter(int move);
        [DllImport(Library)] static extern int game_set_target(byte[] metric, double low, double high);
        [DllImport(Library)] static extern void game_clear_targets();
        [DllImport(Library)] static extern int game_start(ulong seed, int mostSteps);
        [DllImport(Library)] static extern int game_work(int steps);
        [DllImport(Library)] static extern IntPtr game_rows();
        [DllImport(Library)] static extern IntPtr game_solution();
        [DllImport(Library)] static extern double game_metric(byte[] name);
        [DllImport(Library)] static extern int game_room(int index, int part);
        [DllImport(Library)] static extern int game_check(byte[] rows, int cap);
        [DllImport(Library)] static extern IntPtr game_checked_solution();
        [DllImport(Library)] static extern double game_checked_metric(byte[] name);
        [DllImport(Library)] static extern int game_play(byte[] rows);
        [DllImport(Library)] static extern int game_move(int move);
        [DllImport(Library)] static extern int game_hint(int cap);
        [DllImport(Library)] static extern int game_player_x();
        [DllImport(Library)] static extern int game_player_y();
        [DllImport(Library)] static extern int game_player_health();
        [DllImport(Library)] static extern int game_has_changed();
        [DllImport(Library)] static extern int game_shown(int x, int y, int layer);
    }
}
